#!/bin/bash
# Node can give a child only sockets, on which opening /dev/stdout fails. So the agent gets six real pipes to hand on.
exec 3<> <(:) 4<> <(:) 5<> <(:) 6<> <(:) 7<> <(:) 8<> <(:)
wait
exec node --disable-sigusr1 --v8-pool-size=1 /opt/skill-sandbox/agent.js
