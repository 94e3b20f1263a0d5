#!/bin/bash
# Starts the agent with six real pipes to pass on to the skill. Node can only create sockets, on which /dev/stdout fails.
# The arguments are Node's path and options, for a sandbox whose PATH already leads to the skill's packages.
exec 3<> <(:) 4<> <(:) 5<> <(:) 6<> <(:) 7<> <(:) 8<> <(:)
wait
exec "${@:-node}" --disable-sigusr1 --v8-pool-size=1 /opt/skill-sandbox/agent.js
