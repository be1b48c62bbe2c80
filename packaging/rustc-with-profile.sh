#!/usr/bin/env bash
# archive.sh's RUSTC_WRAPPER. It adds PROFILE_FLAG for the packages named in PROFILED, and compiles others as usual.
set -euo pipefail

if [[ " $PROFILED " == *" ${CARGO_PKG_NAME:-none} "* ]]; then
  # By its own reckoning of cost and benefit, LLVM leaves calls in libyaml's hottest loops. The second option lays out
  # blocks for fewer taken jumps. Together they take about 7% off reading YAML.
  exec "$@" -C codegen-units=1 "$PROFILE_FLAG" \
    -C llvm-args=-inline-enable-cost-benefit-analysis=false -C llvm-args=-enable-ext-tsp-block-placement
fi
exec "$@"
