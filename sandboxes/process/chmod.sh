#!/bin/bash
# Stands in for chmod. Instructions often say `chmod +x scripts/a.sh && scripts/a.sh`, and the real one would fail on the
# skill's read-only files. Its scripts already have their run bit, so those files are left out.
operands=()
if [[ $1 =~ ^([ugoa]*\+r?x|0?7[0-7][0-7])$ ]]; then
  for path in "${@:2}"; do
    [[ $path == /* ]] && absolute=$path || absolute=$PWD/$path
    [[ -f $path && ! -w $path && $absolute =~ ^/(skill|run/sandbox/plugin)/ ]] || operands+=("$path")
  done
  (($# > 1 && ${#operands[@]} == 0)) && exit 0
  set -- "$1" "${operands[@]}"
fi
exec /bin/chmod "$@"
