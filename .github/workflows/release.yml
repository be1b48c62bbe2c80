# A tag vX.Y.Z releases archives, a krew manifest, the image and the charts.
# The image goes to the registry in the repository variable REGISTRY, under the repository's name. The secrets
# REGISTRY_USER and REGISTRY_TOKEN are needed unless that is GitHub's own registry.
name: Release
on:
  push:
    tags: ["v*.*.*"]
permissions:
  contents: read
defaults:
  run:
    shell: bash
jobs:
  test:
    uses: ./.github/workflows/ci.yml

  archive:
    strategy:
      matrix:
        include:
          - {runner: ubuntu-24.04, target: x86_64-unknown-linux-musl}
          - {runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl}
          - {runner: macos-15-intel, target: x86_64-apple-darwin}
          - {runner: macos-15, target: aarch64-apple-darwin}
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
      RUSTUP_TOOLCHAIN: "1.95"
      CC_aarch64_unknown_linux_musl: musl-gcc
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install --yes musl-tools
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TARGET"
      - run: packaging/archive.sh "$TARGET"
      - name: The tag is the binary's version
        run: test "$("dist/$TARGET/quotum" --version)" = "quotum ${GITHUB_REF_NAME#v}"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist/*.tar.gz*

  publish:
    needs: [test, archive]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      REGISTRY: ${{ vars.REGISTRY }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - name: Name the image
        run: echo "IMAGE=${REGISTRY:?set the repository variable REGISTRY}/${GITHUB_REPOSITORY,,}" >>"$GITHUB_ENV"
      - uses: docker/setup-buildx-action@v3
      - uses: docker/login-action@v3
        with:
          registry: ${{ vars.REGISTRY }}
          username: ${{ secrets.REGISTRY_USER || github.actor }}
          password: ${{ secrets.REGISTRY_TOKEN || github.token }}
      - name: Push the image
        run: |
          mkdir -p "$RUNNER_TEMP"/binaries/{amd64,arm64}
          tar -xzf dist/quotum-x86_64-unknown-linux-musl.tar.gz -C "$RUNNER_TEMP/binaries/amd64" quotum
          tar -xzf dist/quotum-aarch64-unknown-linux-musl.tar.gz -C "$RUNNER_TEMP/binaries/arm64" quotum
          docker buildx build --push --platform linux/amd64,linux/arm64 --tag "$IMAGE:${GITHUB_REF_NAME#v}" \
            --build-context "binaries=$RUNNER_TEMP/binaries" \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" .
      - name: Package the charts
        run: |
          yq --inplace '.image.repository = strenv(IMAGE)' charts/quotum/values.yaml
          helm package --destination dist --version "${GITHUB_REF_NAME#v}" --app-version "${GITHUB_REF_NAME#v}" charts/*/
      - name: Publish the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          packaging/krew.sh "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" "$GITHUB_REF_NAME" dist >dist/quotum.yaml
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/*
