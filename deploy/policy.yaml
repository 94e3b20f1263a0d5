# The server's policy. docs/policy.md has all that it can hold.
extends: strict
# A worker whose jail does not work refuses its calls, and does not run them with a warning.
isolate: { jail: required }
