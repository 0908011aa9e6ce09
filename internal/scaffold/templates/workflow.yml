# Fails a pull request that breaks the lock, or makes it slower than the base.
name: lockbench

on: pull_request

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  VERIFY_BUDGET: 30s
  COMPARE_BUDGET: 10m # It stops as soon as the answer is clear.
  MIN_CHANGE: 10% # The smallest loss of speed that fails.
  LOCKBENCH_RUNTIME: process

jobs:
  lock:
    runs-on: ubuntu-24.04
    timeout-minutes: 25
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2 # the merge commit, and the base as its first parent
      - uses: actions/setup-go@v5
        with:
          go-version: stable
          cache: false
      - name: Install
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq --no-install-recommends {% .Packages %}
          go install github.com/lockbench/lockbench/cmd/lockbench@{% .Version %}
      - name: Build the adapter
        run: lockcheck/build.sh
      - name: Search the lock for bugs
        # To accept a known failure, add --allow and its name.
        run: lockbench verify --lock exec:lockcheck/run.sh --budget "$VERIFY_BUDGET" --out "$RUNNER_TEMP/lockbench/verify"
      - name: Compare with the base
        run: |
          base=$RUNNER_TEMP/base
          git worktree add --quiet --detach "$base" HEAD^1
          if [ ! -f "$base/lockcheck/run.sh" ]; then
            echo "The base has no adapter yet, so the plan runs with nothing to compare it to." | tee -a "$GITHUB_STEP_SUMMARY"
            exec lockbench run lockcheck/plan.yaml --duration 1s --out "$RUNNER_TEMP/lockbench/run"
          fi
          "$base/lockcheck/build.sh"
          lockbench compare --paired "exec:'$base/lockcheck/run.sh'" exec:lockcheck/run.sh lockcheck/plan.yaml \
            --budget "$COMPARE_BUDGET" --min-change "$MIN_CHANGE" --out "$RUNNER_TEMP/lockbench/compare"
      - name: Write the summary
        if: ${{ !cancelled() }}
        run: |
          out=$RUNNER_TEMP/lockbench
          if [ -f "$out/verify/results.json" ]; then
            lockbench report "$out/verify" --format md >> "$GITHUB_STEP_SUMMARY"
          fi
          if [ -f "$out/compare/comparison.md" ]; then
            cat "$out/compare/comparison.md" >> "$GITHUB_STEP_SUMMARY"
          fi
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: lockbench
          path: ${{ runner.temp }}/lockbench
