skills:
  - { match: hostile, limits: { cpu: 200ms, memory: 32MB } }
