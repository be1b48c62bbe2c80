#!/usr/bin/env bash
# Builds dist/quotum-TARGET.tar.gz and its checksum: archive.sh [TARGET]
# TARGET is a Rust target that this machine can run, by default its own. On Linux the binary is static.
set -euo pipefail
cd "$(dirname "$0")/.."

target=${1:-$(rustc --print host-tuple)}
stage=dist/$target
flags=()
[[ $target != *-linux-* ]] || flags=(-C target-feature=+crt-static)

rm -rf "$stage"
mkdir -p "$stage/completions"
cargo rustc --locked --release --package quotum --bin quotum ${1:+--target "$1"} -- ${flags[@]+"${flags[@]}"}
cp "${CARGO_TARGET_DIR:-target}/${1:+$1/}release/quotum" LICENSE README.md "$stage"
"$stage/quotum" completions bash >"$stage/completions/quotum.bash"
"$stage/quotum" completions zsh >"$stage/completions/_quotum"
"$stage/quotum" completions fish >"$stage/completions/quotum.fish"

cd dist
archive=quotum-$target.tar.gz
tar -czf "$archive" -C "$target" quotum LICENSE README.md completions
shasum -a 256 "$archive" | tee "$archive.sha256"
