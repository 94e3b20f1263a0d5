# yaml-language-server: $schema=policy.schema.json
#
# For working with skills while you are present. It is standard.yaml, except that you are asked when a skill calls a
# public host that nothing lists, and that each skill's HOME is kept between calls.
version: 1
extends: standard

network:
  unlisted: ask

home: kept
