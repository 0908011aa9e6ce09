#!/bin/sh
# Starts the adapter of this checkout. lockbench runs it once for each instance.
set -eu
cd "$(dirname "$0")/.."
exec java -cp 'lockcheck/out/classes:target/classes:lockcheck/out/maven/*:lockcheck/out/lib/*' Lockbench
