# yaml-language-server: $schema=policy.schema.json
#
# For everyday use with a person at hand: a skill reaches the hosts that its manifest declares, once someone has
# seen the list and agreed. What is not set here comes from strict.
version: 1

limits:
  timeout: 2min
  cpu: 1min
  memory: 1GB
  disk: 1GB
  files: 50000
  output: 8MB
  processes: 256
  requests: 200
  response: 50MB

network:
  declared: ask

install: ask
