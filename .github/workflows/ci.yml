name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

defaults:
  run:
    shell: bash

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: .ci/run

  bench-check:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2 # the merge commit, and the base as its first parent
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: make bench-check BASE=HEAD^1 ARGS="--runtime process --budget 3m --out results/gate"
      - name: Write the summary
        if: ${{ !cancelled() && hashFiles('results/gate/comparison.md') != '' }}
        run: cat results/gate/comparison.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: gate
          path: results/gate

  servers:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        image:
          - redis:7.4
          - redis:8.2.2 # docker.DefaultImage
          - valkey/valkey:8.1
    env:
      LOCKBENCH_RUNTIME: docker
      LOCKBENCH_IMAGE: ${{ matrix.image }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: make build
      - run: bin/lockbench scenario --all --out results/scenarios
      - name: Run a short load
        if: ${{ !cancelled() }}
        run: >-
          bin/lockbench run --lock lua,redlock --topology single,cluster,independent,sentinel
          --fsync everysec,always --duration 1s --out results/load
      - name: Write the summary
        if: ${{ !cancelled() }}
        run: |
          for run in results/*/; do
            bin/lockbench report "$run" --format md >> "$GITHUB_STEP_SUMMARY"
          done
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: servers-${{ strategy.job-index }}
          path: results
