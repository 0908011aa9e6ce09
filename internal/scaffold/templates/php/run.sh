#!/bin/sh
# Starts the adapter of this checkout. lockbench runs it once for each instance.
set -eu
cd "$(dirname "$0")/.."
exec php lockcheck/adapter.php
