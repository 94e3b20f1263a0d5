#!/bin/bash
# Starts the agent with six real pipes to pass on to the skill. Node can only create sockets, on which /dev/stdout fails.
# The arguments are Node's path and options, for a sandbox whose PATH already leads to the skill's packages.
exec 3<> <(:) 4<> <(:) 5<> <(:) 6<> <(:) 7<> <(:) 8<> <(:)
wait
if [ $# = 0 ]; then
  hash node
  set -- node
  # An image's snapshot has the time of its Node, which a later layer may have replaced.
  snapshot=/opt/skill-sandbox/node.snapshot node=${BASH_CMDS[node]}
  [[ ! -r $snapshot || $snapshot -nt $node || $snapshot -ot $node ]] || set -- node --snapshot-blob $snapshot
fi
exec "$@" --disable-sigusr1 --v8-pool-size=1 /opt/skill-sandbox/agent.js
