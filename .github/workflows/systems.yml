# Runs the tests on real Linux, Windows and macOS, and builds the command for each.
# This file has been linted but has never run; .ci/run is what every change has passed.
name: Systems

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

env:
  CARGO_INCREMENTAL: "0"

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-22.04, ubuntu-22.04-arm, windows-latest, macos-latest]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install stable --profile minimal --no-self-update
      - run: cargo +stable test --all-features --locked --no-fail-fast
      - run: cargo +stable build --locked --release --features cli
      - uses: actions/upload-artifact@v4
        with:
          name: regionstore-${{ runner.os }}-${{ runner.arch }}
          path: target/release/regionstore${{ runner.os == 'Windows' && '.exe' || '' }}
          if-no-files-found: error
