#!/bin/bash
# Process 1 of a container, as a user that the skill cannot signal or trace. When it ends, the kernel ends all else, and
# it ends when the host's end of its input closes, or goes quiet for a minute.
#
# The line "load A B" is followed by two tar files of A and B bytes: the dependencies, and the skill. Any other line
# only shows that the host is alive.
set -eo pipefail

while read -r -t 60 word dependencies skill; do
  [ "$word" = load ] || continue
  if [ "$dependencies" -gt 0 ]; then
    mkdir /run/sandbox/deps
    head -c "$dependencies" | tar --extract --ignore-zeros --directory /run/sandbox/deps
  fi
  head -c "$skill" | tar --extract --ignore-zeros --directory /
  echo loaded
done <&0 &
# Orphans become children of this process, and bash reaps them while it waits, but not while it reads.
wait $!
