#!/bin/sh
# Builds the adapter of this checkout. Run it after each change. CI runs it for the base too.
set -eu
cd "$(dirname "$0")/.."
go build -o lockcheck/out/adapter ./lockcheck
