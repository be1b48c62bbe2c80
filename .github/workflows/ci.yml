name: CI
on:
  push:
    branches: [main]
  pull_request:
  workflow_call:
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-latest
    # Debian, because Ubuntu's Chromium is a snap.
    container:
      image: rust:1.95-bookworm
      # The tests on a node make namespaces and mounts.
      options: --init --privileged
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        kubernetes: [1.31.4, 1.34.3]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: |
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
          rustup component add clippy rustfmt
      - run: .ci/run
        env:
          QUOTUM_TEST_KUBERNETES: ${{ matrix.kubernetes }}
