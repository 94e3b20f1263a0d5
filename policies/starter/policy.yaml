# This policy decides what skills may do. Use it with `sandbox exec SKILL --policy policy.yaml`.
# `sandbox policy check policy.yaml` finds mistakes, and `sandbox policy explain` shows what it means for one skill.
version: 1

# The preset to inherit from. strict: no network. standard: hosts that a skill declares and you approve. permissive: any public host.
extends: strict

limits:
  timeout: 30s
  memory: 256MB

network:
  # Hosts that every skill may reach.
  allow:
    # - api.example.com
    # - { host: git.example.com, methods: [GET], paths: ["/repos/**"] }
# A skill sees only a placeholder for a secret. The sandbox substitutes the real value in requests to the listed hosts.
secrets:
  # ORDERS_KEY: { from: "env:ORDERS_KEY", hosts: [api.example.com] }
# Rules for particular skills. A skill chooses its own name, so a rule that grants anything must select by source or digest.
skills:
  - source: ./skills/hello
    env: { GREETING: Hello }
    # secrets: [ORDERS_KEY]
    # network: { allow: [api.example.com] }

  # - { match: "mail.*", tier: write } # require approval for each call
