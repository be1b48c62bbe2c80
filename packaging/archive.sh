#!/usr/bin/env bash
# Builds dist/quotum-TARGET.tar.gz and its checksum: archive.sh [TARGET]
# TARGET is a Rust target that this machine can run, by default its own. On Linux the binary is static.
# It is built twice: first to record which code train.py's runs spend their time in, then optimised for that.
set -euo pipefail
cd "$(dirname "$0")/.."

target=${1:-$(rustc --print host-tuple)}
stage=dist/$target
# Cargo does not see the wrapper's flags, so these builds keep out of the way of plain ones.
mkdir -p "${CARGO_TARGET_DIR:-target}/profile-guided"
work=$(cd "${CARGO_TARGET_DIR:-target}/profile-guided" && pwd)
binary=$work/${1:+$1/}release/quotum
options=(--locked --release --target-dir "$work" ${1:+--target "$1"})
flags=()
[[ $target != *-linux-* ]] || flags=(-C target-feature=+crt-static)

# Code that a profile never saw is optimised for size, so the server and its libraries are left out.
profiled=(libyaml-safer quotum quotum-engine quotum-manifest quotum-plan)

build() {
  cargo clean --quiet "${options[@]}" "${profiled[@]/#/--package=}"
  RUSTC_WRAPPER=$PWD/packaging/rustc-with-profile.sh PROFILED=${profiled[*]} PROFILE_FLAG=$1 \
    cargo rustc "${options[@]}" --package quotum --bin quotum -- ${flags[@]+"${flags[@]}"}
}

# Only the compiler's own version of LLVM can merge its profiles.
llvm=$(rustc --version --verbose | sed -n 's/^LLVM version: \([0-9]*\).*/\1/p')
python3 -m venv "$work/python"
"$work/python/bin/pip" install --quiet py-rattler==0.30.0
"$work/python/bin/python" crates/quotum-testkit/src/install.py "$work/llvm" "$work/downloads" "llvm-tools=$llvm"

rm -rf "$stage" "$work/runs"
mkdir -p "$stage/completions" "$work/runs"
build "-Cprofile-generate=$work/runs"
python3 packaging/train.py "$binary" "$work/runs"
"$work/llvm/bin/llvm-profdata" merge --output "$work/quotum.profdata" "$work"/runs/*.profraw
build "-Cprofile-use=$work/quotum.profdata"

cp "$binary" LICENSE README.md "$stage"
"$stage/quotum" completions bash >"$stage/completions/quotum.bash"
"$stage/quotum" completions zsh >"$stage/completions/_quotum"
"$stage/quotum" completions fish >"$stage/completions/quotum.fish"

cd dist
archive=quotum-$target.tar.gz
tar -czf "$archive" -C "$target" quotum LICENSE README.md completions
shasum -a 256 "$archive" | tee "$archive.sha256"
