#!/bin/bash
# The init process of a container. It runs as a user that the skill cannot signal or trace. It exits when the host closes
# its input or sends nothing for a minute, and the kernel then kills every other process in the container.
#
# The line "load A B" is followed by two tar files of A and B bytes: the dependencies, and the skill. The line "measure"
# asks for the CPU time in nanoseconds, the private memory, and the kernel's limits on memory and tasks. Any other line is
# a heartbeat.
set -eo pipefail

# On Podman, the arguments are the skill's user and the directories that it is to own.
if [ $# -gt 0 ]; then
  chown -- "$@"
  exec setpriv --inh-caps=-all --ambient-caps=-all bash "$0"
fi

# Sets the variable $1 to the number that follows $3 in the file $2, or to "none". It starts no process, since the skill
# may have used up all that are allowed.
find_number() {
  local text='' pattern=$'\n'"$3 *([0-9]+)"
  read -r -d '' text 2>/dev/null <"$2" || true
  if [[ $'\n'$text =~ $pattern ]]; then printf -v "$1" %s "${BASH_REMATCH[1]}"; else printf -v "$1" none; fi
}

measure() {
  local cgroup=/sys/fs/cgroup cpu memory max_memory max_tasks
  if [ -e $cgroup/memory.stat ]; then
    find_number cpu $cgroup/cpu.stat usage_usec
    cpu+=000
    find_number memory $cgroup/memory.stat anon
    find_number max_memory $cgroup/memory.max
    find_number max_tasks $cgroup/pids.max
  elif [ -e $cgroup/memory/memory.stat ]; then
    find_number cpu $cgroup/cpuacct/cpuacct.usage
    find_number memory $cgroup/memory/memory.stat total_rss
    find_number max_memory $cgroup/memory/memory.limit_in_bytes
    find_number max_tasks $cgroup/pids/pids.max
  else
    # gVisor does not show its cgroup. It reports that cgroup's limit as the machine's memory.
    find_number max_memory /proc/meminfo MemTotal:
    [ "$max_memory" = none ] || max_memory=$((max_memory * 1024))
    max_tasks=$(ulimit -Hu)
  fi
  echo "${cpu:-none} ${memory:-none} $max_memory $max_tasks"
}

load() {
  if [ "$1" -gt 0 ]; then
    mkdir /run/sandbox/deps
    head -c "$1" | tar --extract --ignore-zeros --directory /run/sandbox/deps
  fi
  head -c "$2" | tar --extract --ignore-zeros --directory /
  echo loaded
}

while read -r -t 60 word dependencies skill; do
  case $word in
    load) load "$dependencies" "$skill" ;;
    measure) measure ;;
  esac
done <&0 &
# Orphans become children of this process, and bash reaps them while it waits, but not while it reads.
wait $!
