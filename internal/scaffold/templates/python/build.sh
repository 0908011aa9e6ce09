#!/bin/sh
# Gets this checkout's own versions of its libraries. CI runs it for the base too.
set -eu
cd "$(dirname "$0")/.."
if [ -f requirements.txt ]; then
	set -- -r requirements.txt
elif [ -f pyproject.toml ]; then
	set -- .
else
	exit 0
fi
python3 -m venv --system-site-packages lockcheck/out/venv
lockcheck/out/venv/bin/pip install --quiet "$@"
