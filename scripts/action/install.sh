#!/usr/bin/env bash
# Installs the action's own copy of Schemary, and puts that command alone on the PATH of later steps.
set -euo pipefail

home=$(mktemp -d "$RUNNER_TEMP/schemary.XXXXXX")
# -I keeps the checked-out repository, which is the working directory, off Python's import path.
"$PYTHON" -I -m venv "$home/venv"
"$home/venv/bin/python" -I -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
mkdir "$home/bin"
ln -s "$home/venv/bin/schemary" "$home/bin/schemary"
echo "$home/bin" >>"$GITHUB_PATH"
