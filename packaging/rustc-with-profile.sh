#!/usr/bin/env bash
# archive.sh's RUSTC_WRAPPER. It adds PROFILE_FLAG for the packages named in PROFILED, and compiles others as usual.
set -euo pipefail

if [[ " $PROFILED " == *" ${CARGO_PKG_NAME:-none} "* ]]; then
  exec "$@" -C codegen-units=1 "$PROFILE_FLAG"
fi
exec "$@"
