#!/bin/bash
# The init process of a container. It runs as a user that the skill cannot signal or trace. It exits when the host closes
# its input or sends nothing for a minute, and the kernel then kills every other process in the container.
#
# The line "load A B" is followed by two tar files of A and B bytes: the dependencies, and the skill. Any other line is a
# heartbeat.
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
