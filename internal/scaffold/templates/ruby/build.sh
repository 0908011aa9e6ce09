#!/bin/sh
# Gets this checkout's own versions of its libraries. CI runs it for the base too.
set -eu
cd "$(dirname "$0")/.."
rm -rf lockcheck/out/gems
if [ -f Gemfile ] && ! bundle check; then
	BUNDLE_PATH=lockcheck/out/gems bundle install
fi
