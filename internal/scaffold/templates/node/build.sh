#!/bin/sh
# Gets this checkout's own versions of its libraries. CI runs it for the base too.
set -eu
cd "$(dirname "$0")/.."
if [ -f yarn.lock ]; then
	yarn install --frozen-lockfile
elif [ -f pnpm-lock.yaml ]; then
	npx --yes pnpm install --frozen-lockfile
elif [ -f package.json ]; then
	npm install --no-save
fi
