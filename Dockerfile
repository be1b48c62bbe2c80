FROM rust:1.95-alpine AS build
RUN apk add --no-cache musl-dev
WORKDIR /src
COPY . .
RUN cargo build --locked --release --package quotum

# A release replaces this stage with the binaries of its archives: --build-context binaries=FOLDER
FROM scratch AS binaries
ARG TARGETARCH
COPY --from=build /src/target/release/quotum /$TARGETARCH/quotum

FROM scratch
ARG TARGETARCH
COPY --from=binaries /$TARGETARCH/quotum /quotum
COPY LICENSE /LICENSE
USER 65532:65532
ENTRYPOINT ["/quotum"]
