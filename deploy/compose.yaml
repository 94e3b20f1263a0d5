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
  # The engine's own seccomp, AppArmor and SELinux rules stay on. They forbid bubblewrap, but not the jail's seccomp filter.
  security_opt: [no-new-privileges:true]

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
    # With SELinux, `z` labels the files so that a container may read them. Elsewhere it does nothing.
    volumes: ["state:/state", "${SKILLS:-../skills}:/skills:ro,z", "./policy.yaml:/policy.yaml:ro,z"]
    networks: [queue, front]

  worker:
    <<: *worker
    command: [worker, --redis, "redis://redis", --backend, isolate]
    deploy: { replicas: 2 }

  # Runs Python and shell under bubblewrap, which makes namespaces and mounts a /proc of its own.
  native-worker:
    <<: *worker
    profiles: [native]
    command: [worker, --redis, "redis://redis", --backend, native]
    security_opt:
      - no-new-privileges:true
      - seccomp=unconfined
      - systempaths=unconfined
      - label=disable
      # On Ubuntu 24.04 and later, load ./apparmor-profile and set APPARMOR_PROFILE=skill-sandbox.
      - apparmor=${APPARMOR_PROFILE:-unconfined}
    volumes: ["native-dependencies:/state"]

  # Whoever holds the engine's socket is root on its machine, so this one starts only when it is asked for.
  container-worker:
    <<: *worker
    profiles: [containers]
    command: [worker, --redis, "redis://redis", --backend, container]
    volumes: ["dependencies:/state", "${DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock"]
    # SELinux keeps a labelled container from the socket, and the socket must not be relabelled.
    security_opt: [no-new-privileges:true, label=disable]
    group_add: ["${DOCKER_GID:-0}"]

networks:
  queue: { internal: true }
  front: {}
  outside: {}

volumes:
  state: {}
  dependencies: {}
  native-dependencies: {}
