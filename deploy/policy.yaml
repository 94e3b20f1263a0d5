# The server's policy. docs/reference/policy.md has all that it can hold.
extends: strict
# A worker on which bubblewrap does not work refuses its calls. With `auto`, it would run them under seccomp alone.
isolate: { jail: required }
