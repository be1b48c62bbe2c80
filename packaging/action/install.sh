#!/usr/bin/env bash
# Puts the quotum that belongs to this copy of the action on the job's PATH: a release's archive, else a build.
set -euo pipefail
folder=$RUNNER_TEMP/quotum/bin
mkdir -p "$folder"

if [[ $ACTION_REF =~ ^v[0-9]+\.[0-9]+\.[0-9]+ ]]; then
  arch=x86_64 system=unknown-linux-musl
  [[ $RUNNER_ARCH != ARM64 ]] || arch=aarch64
  [[ $RUNNER_OS != macOS ]] || system=apple-darwin
  archive=quotum-$arch-$system.tar.gz
  url=$GITHUB_SERVER_URL/$ACTION_REPOSITORY/releases/download/$ACTION_REF/$archive
  cd "$folder"
  curl --fail --silent --show-error --location --retry 3 --remote-name-all "$url" "$url.sha256"
  shasum -a 256 --check "$archive.sha256"
  tar -xzf "$archive" quotum
else
  cargo install --locked --path "$GITHUB_ACTION_PATH/crates/quotum" --root "$folder/.."
fi
echo "$folder" >>"$GITHUB_PATH"
