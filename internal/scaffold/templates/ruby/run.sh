#!/bin/sh
# Starts the adapter of this checkout. lockbench runs it once for each instance.
set -eu
cd "$(dirname "$0")/.."
if [ -d lockcheck/out/gems ]; then
	export BUNDLE_PATH=lockcheck/out/gems
fi
if [ -f Gemfile ]; then
	exec bundle exec ruby -I lib lockcheck/adapter.rb
fi
exec ruby -I lib lockcheck/adapter.rb
