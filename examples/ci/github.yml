# Gates a lock of your own. Copy this file to .github/workflows/, lockbench's
# .ci/bench-check to your .ci/, and plan.yaml to cmd/lockcheck/, beside a program
# that calls cli.Main.
name: Lock gate

on: pull_request

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2 # the merge commit, and the base as its first parent
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: .ci/bench-check HEAD^1 cmd/lockcheck/plan.yaml --budget 3m --out gate
        env:
          PACKAGE: ./cmd/lockcheck
      - name: Write the summary
        if: ${{ !cancelled() && hashFiles('gate/comparison.md') != '' }}
        run: cat gate/comparison.md >> "$GITHUB_STEP_SUMMARY"
