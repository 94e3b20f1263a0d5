# yaml-language-server: $schema=policy.schema.json
#
# The default preset: no network, no secrets and no downloads. Every other policy inherits from it,
# so each value here is also the default of its key. docs/reference/policy.md describes every key.
version: 1

backend: auto # a V8 isolate if that can run the skill, else a container, else the native sandbox

limits:
  timeout: 30s # wall-clock time
  cpu: 10s
  memory: 256MB
  disk: 64MB # the working directory, HOME and TMPDIR together
  files: 10000 # files and folders in those three directories
  output: 1MB # the size of the result, and of stdout and stderr each
  processes: 64
  requests: 50 # HTTP requests
  response: 10MB # one HTTP body

network:
  declared: deny # ignore the hosts that a skill's manifest asks for
  proxyResolves: false # resolve names here and check their addresses, even behind an HTTP proxy

install: deny # never download a skill's dependencies
dependencies: { pip: [], npm: [] } # packages for skills that declare none
commands: deny # if a skill has an entry script, a model or HTTP caller can run only that
calls: { most: 50 } # maximum nested calls; a skill can call only the skills that "allow" names

idempotent: false # set this to true if a call is safe to repeat; retries need it
retry: { attempts: 1, delay: 200ms, maxDelay: 5s }
rate: "off" # or a rate limit for each caller, such as 60/min
totalRate: "off" # or a rate limit for all callers together
concurrency: "off" # or the maximum number of running calls for each caller
totalConcurrency: "off" # or the same for all callers together
breaker: "off" # or a circuit breaker, such as { failures: 5, cooldown: 30s }
health: "off" # or a health probe, such as { every: 1min, input: {} }
fallback: "off" # or the name of a skill to call if this one fails
home: fresh # or "kept", to preserve HOME between calls
preview: "off" # or a size, such as 16kB, above which a result is returned in pages

isolate:
  reuse: skill # a worker process serves one skill for one caller; each call still gets a new isolate
  jail: auto # seccomp, inside bubblewrap where that works; without either, another backend or an error

container: { image: "skill-sandbox:1" }

tier: read # the risk level, which selects an approval under "tiers"
visibility: visible

approvals: { expire: 1h } # how long an approval request, and then its answer, is valid

# Limits on the calls that share a task id, to stop an agent that is stuck in a loop.
tasks: { steps: 12, repeats: 2, failures: 3, readBeforeWrite: false, workdir: fresh }

tiers: # "confirm" needs one approval; "double" needs a second, from one of the roles
  read: { approval: none, roles: [admin] }
  write: { approval: confirm, roles: [admin] }
  dangerous: { approval: double, roles: [admin] }
