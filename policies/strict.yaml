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
calls: { most: 50 } # no skill may call another until "allow" names it

idempotent: false # only this permits a retry
retry: { attempts: 1, delay: 200ms, maxDelay: 5s }
rate: "off" # or 60/min, for each caller
totalRate: "off" # for all callers together
concurrency: "off"
totalConcurrency: "off"
breaker: "off" # or { failures: 5, cooldown: 30s }
health: "off"
fallback: "off"
home: fresh # kept: HOME lasts from call to call
preview: "off" # or 16kB: a larger result comes back as its start, and is read in pages

isolate:
  reuse: skill # a worker process serves one skill for one caller; each call still gets a new isolate
  jail: auto # a seccomp filter, inside bubblewrap where that works; with neither, a container or a refusal

container: { image: "skill-sandbox:1", runtime: runc }

tier: read
visibility: visible

approvals: { expire: 1h }

# For calls that share a task id.
tasks: { steps: 12, repeats: 2, failures: 3, readBeforeWrite: false, workdir: fresh }

tiers:
  read: { approval: none, roles: [admin] }
  write: { approval: confirm, roles: [admin] }
  dangerous: { approval: double, roles: [admin] }
