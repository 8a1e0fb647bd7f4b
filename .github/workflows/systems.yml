# Runs the tests on real Linux, Windows and macOS, and builds the packages for each.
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

  packages:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-22.04, ubuntu-22.04-arm, windows-latest, windows-11-arm, macos-latest, macos-15-intel]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    env:
      RUSTUP_TOOLCHAIN: stable
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: rustup toolchain install stable --profile minimal --no-self-update
      - run: python packaging/build.py
      - if: runner.os == 'Linux'
        run: .ci/packages dist
      - if: runner.os != 'Linux'
        run: |
          python -m pip install --no-index dist/regionstore-*.whl
          python .ci/small_world.py "$RUNNER_TEMP/world" house
          cd "$RUNNER_TEMP"
          regionstore snapshot world world.db
          regionstore export world.db world-again
      - uses: actions/upload-artifact@v4
        with:
          name: regionstore-${{ runner.os }}-${{ runner.arch }}
          path: dist
          if-no-files-found: error
