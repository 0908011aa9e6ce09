#!/bin/sh
# Gets this checkout's own versions of its libraries. CI runs it for the base too.
set -eu
cd "$(dirname "$0")/.."
if [ -f composer.json ]; then
	composer install --no-interaction
fi
