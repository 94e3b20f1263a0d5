# yaml-language-server: $schema=policy.schema.json
#
# For everyday use when a person is available to answer prompts. A skill can reach the hosts that its manifest declares,
# and download its dependencies, once a person has approved them. Other settings come from strict.yaml.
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
