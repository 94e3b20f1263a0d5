# What skills may do. Use it with `sandbox exec SKILL --policy policy.yaml`.
# `sandbox policy check policy.yaml` finds mistakes, and `sandbox policy explain` shows what it means for one skill.
version: 1

# strict: no network. standard: the hosts that a skill declares, after you agree. permissive: any public host.
extends: strict

limits:
  timeout: 30s
  memory: 256MB

network:
  # Hosts that every skill may reach.
  allow:
    # - api.example.com
    # - { host: git.example.com, methods: [GET], paths: ["/repos/**"] }
# A skill never sees a secret's value. The sandbox puts it into requests to these hosts.
secrets:
  # ORDERS_KEY: { from: "env:ORDERS_KEY", hosts: [api.example.com] }
# Rules for single skills. One that grants anything must select by source or digest, as a skill picks its own name.
skills:
  - source: ./skills/hello
    env: { GREETING: Hello }
    # secrets: [ORDERS_KEY]
    # network: { allow: [api.example.com] }

  # - { match: "mail.*", tier: write } # ask before each call
