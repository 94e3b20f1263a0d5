# yaml-language-server: $schema=policy.schema.json
#
# For skills that you mostly trust. They can send whatever you pass them to any public host. They still cannot see your
# other files, your environment variables or your private network. Other settings come from strict.yaml.
version: 1

limits:
  timeout: 10min
  cpu: 10min
  memory: 4GB
  disk: 4GB
  files: 200000
  output: 32MB
  processes: 1024
  requests: 2000
  response: 500MB

network:
  declared: allow
  allow: ["*"] # any public host, on ports 80 and 443

install: allow
