#!/bin/sh
# Starts the adapter of this checkout. lockbench runs it once for each instance.
set -eu
cd "$(dirname "$0")/.."
export PATH="$PWD/lockcheck/out/venv/bin:$PATH" PYTHONPATH="$PWD:$PWD/src${PYTHONPATH:+:$PYTHONPATH}"
exec python3 lockcheck/adapter.py
