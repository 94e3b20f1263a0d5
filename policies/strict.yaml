# yaml-language-server: $schema=policy.schema.json
#
# No network, no secrets, no downloads. This is the default, and every other policy starts from it,
# so each value here is also the default of its key.
version: 1

backend: auto

limits:
  timeout: 30s # wall time
  cpu: 10s
  memory: 256MB
  disk: 64MB # the working directory, HOME and TMPDIR together
  files: 10000 # files and folders in those three
  output: 1MB # the result, and each of the two logs
  processes: 64
  requests: 50
  response: 10MB # one body, once decompressed

network:
  declared: deny # hosts that a manifest asks for get nothing
  proxyResolves: false

install: deny
dependencies: { pip: [], npm: [] }
commands: deny
idempotent: false

isolate:
  reuse: skill # a worker process serves one skill in its life; each call still gets a new isolate
  jail: auto # bubblewrap where it works, and a warning in every envelope where it does not

container: { image: "skill-sandbox:1", runtime: runc }

tier: read
visibility: visible

tiers:
  read: { approval: none, roles: [admin] }
  write: { approval: confirm, roles: [admin] }
  dangerous: { approval: double, roles: [admin] }
