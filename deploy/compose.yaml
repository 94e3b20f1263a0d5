# One server, its Redis, and workers. docs/guides/run-a-fleet.md says how to start it.
name: skill-sandbox

x-keys: &keys
  SANDBOX_FLEET_KEY: ${SANDBOX_FLEET_KEY:?make one with openssl rand -hex 32}
  SANDBOX_REDIS_PASSWORD: ${SANDBOX_REDIS_PASSWORD:?make one with openssl rand -hex 32}

x-member: &member
  build: { context: .., dockerfile: deploy/Dockerfile }
  init: true
  restart: unless-stopped
  depends_on: [redis]
  # Longer than --drain.
  stop_grace_period: 45s
  cap_drop: [ALL]
  # Bubblewrap makes a user namespace and mounts in it, which Docker's own profiles forbid. A worker's own seccomp
  # filter works under them: to keep them, drop both `unconfined` options, and set `jail: auto` in policy.yaml.
  security_opt: [no-new-privileges:true, seccomp=unconfined, apparmor=unconfined]

x-worker: &worker
  <<: *member
  environment: *keys
  # The values of the policy's secrets. The server does not get them.
  env_file: [{ path: secrets.env, required: false }]
  networks: [queue, outside]

services:
  redis:
    image: redis:7
    restart: unless-stopped
    user: redis
    # It holds nothing that is worth keeping. The buffer has room for all of a busy server's links.
    command: >-
      redis-server --save "" --maxmemory 512mb --requirepass ${SANDBOX_REDIS_PASSWORD}
      --client-output-buffer-limit pubsub 256mb 256mb 0
    networks: [queue]

  server:
    <<: *member
    command: [serve, --redis, "redis://redis", --host, 0.0.0.0, --skills, /skills, --policy, /policy.yaml]
    environment:
      <<: *keys
      SANDBOX_TOKEN: ${SANDBOX_TOKEN:?make one with openssl rand -hex 32}
    ports: ["127.0.0.1:7878:7878"]
    volumes: ["state:/state", "${SKILLS:-../skills}:/skills:ro", "./policy.yaml:/policy.yaml:ro"]
    networks: [queue, front]

  worker:
    <<: *worker
    command: [worker, --redis, "redis://redis", --backend, isolate]
    deploy: { replicas: 2 }

  # Runs Python and shell under bubblewrap, which must mount a /proc of its own. Docker's masked paths forbid that.
  native-worker:
    <<: *worker
    profiles: [native]
    command: [worker, --redis, "redis://redis", --backend, native]
    security_opt: [no-new-privileges:true, seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]
    volumes: ["native-dependencies:/state"]

  # Whoever holds the engine's socket is root on its machine, so this one starts only when it is asked for.
  container-worker:
    <<: *worker
    profiles: [containers]
    command: [worker, --redis, "redis://redis", --backend, container]
    volumes: ["dependencies:/state", "${DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock"]
    group_add: ["${DOCKER_GID:-0}"]

networks:
  queue: { internal: true }
  front: {}
  outside: {}

volumes:
  state: {}
  dependencies: {}
  native-dependencies: {}
