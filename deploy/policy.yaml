# The server's policy. docs/reference/policy.md has all that it can hold.
extends: strict
