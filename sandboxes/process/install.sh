#!/bin/bash
# `install.sh probe` checks whether the image satisfies the Python requirements, and `install.sh install` packs all
# packages into dependencies.tar. It runs in its own sandbox, where /skill holds only package lists, and prints JSON.
set -euo pipefail

deps=/tmp/deps
export PYTHONUSERBASE=$deps/python
# With --user, packages are added on top of the image's own, and those that the image has are not fetched again.
pip_install() { python3 -m pip install --user --no-cache-dir --no-warn-script-location --progress-bar off -r /skill/requirements.txt "$@" >&2; }

if [ "$1" = probe ]; then
  pip_install --no-index && satisfied=true || satisfied=false
  python3 -c 'import json, sys
from pip._internal.models.index import PyPI
print(json.dumps({"isSatisfied": sys.argv[1] == "true", "index": PyPI.simple_url, "files": f"https://{PyPI.file_storage_domain}/"}))' $satisfied
  exit
fi

mkdir -p $deps
if [ -f /skill/requirements.txt ]; then
  pip_install
  site=$(python3 -c 'import site; print(site.getusersitepackages())')
  mkdir -p "$site"
  ln -sr "$site" $deps/python/site
fi
if [ -f /skill/package.json ]; then
  cp --no-preserve=mode /skill/package*.json $deps
  (cd $deps && npm install --omit=dev --userconfig /skill/npmrc >&2)
fi
tar --create --file dependencies.tar --directory $deps .
echo "{\"bytes\": $(du -s --block-size=1 $deps | cut -f1), \"entries\": $(du -s --inodes $deps | cut -f1)}"
