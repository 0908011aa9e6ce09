#!/bin/sh
# Starts the adapter of this checkout. lockbench runs it once for each instance.
set -eu
cd "$(dirname "$0")/.."
# Debian's packages stand in for any that node_modules lacks.
export NODE_PATH="${NODE_PATH:+$NODE_PATH:}/usr/share/nodejs"
exec node lockcheck/adapter.cjs
