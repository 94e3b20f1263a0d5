/** Every error code, with its meaning and usual fix. `npm run docs` builds docs/reference/errors.md from this. */
export const ERROR_CODES = {
  INVALID_POLICY: {
    meaning: 'The policy or a grant flag is invalid, or a secret has no value.',
    fix: "Run `sandbox policy check` on the file, or set the secret's variable.",
  },
  INVALID_SKILL: {
    meaning:
      'The skill cannot be loaded. It has an invalid manifest or schema, a syntax error (in the isolate), no entry, or a link or import that points outside it; or it is too large, or shares its name with another skill.',
    fix: 'Correct the skill, for which `sandbox lint` helps. If it has no entry, call one of its scripts by path.',
  },
  INVALID_INPUT: {
    meaning: 'The input, a file or an option is invalid. `details.problems` lists what the schema rejected.',
    fix: 'Correct what the message names, and call again.',
  },
  INVALID_OUTPUT: {
    meaning: 'The result cannot be represented as JSON, is nested too deeply, or does not match `returns`.',
    fix: 'Change the skill to return plain JSON values, and to write binary data to a file.',
  },
  NOT_FOUND: {
    meaning: 'There is no such path, name or id.',
    fix: 'Check the spelling. `sandbox list --all` shows the names of skills.',
  },
  SKILL_ERROR: {
    meaning: 'The skill threw, exited with a non-zero code, or reported an error. `details.stack` has its stack trace.',
    fix: 'Read the message and `meta.logs`.',
  },
  MISSING_DEPENDENCY: {
    meaning: 'A file, package, module or program is missing, or an installation failed.',
    fix: 'Run the `sandbox prepare` command in the hint, list the package in the policy, install the program, or leave the isolate with `--backend native` or `--backend container`.',
  },
  TIMEOUT: { meaning: 'The run took too long.', fix: 'Raise `limits.timeout`.' },
  CPU_LIMIT: { meaning: 'The run used too much CPU time.', fix: 'Raise `limits.cpu`.' },
  MEMORY_LIMIT: { meaning: 'The run used too much memory.', fix: 'Raise `limits.memory`.' },
  DISK_LIMIT: {
    meaning: 'The files of the run were too large or too many.',
    fix: 'Raise `limits.disk` or `limits.files`, or pass fewer files in.',
  },
  OUTPUT_LIMIT: { meaning: 'The result was too large.', fix: 'Raise `limits.output`, or write the result to a file.' },
  PROCESS_LIMIT: { meaning: 'The run started too many processes or threads.', fix: 'Raise `limits.processes`.' },
  NETWORK_LIMIT: {
    meaning: 'The run made too many requests, or a request or response body was too large.',
    fix: 'Raise `limits.requests` or `limits.response`.',
  },
  NETWORK_DENIED: {
    meaning: 'The policy does not allow the request to `details.url`.',
    fix: 'If you trust the host, use the flag or the policy line that the hint gives.',
  },
  PERMISSION_DENIED: {
    meaning:
      'The policy does not allow the tier, the requested backend or command, a nested call, or a write before a read; or the skill wrote a secret into a file.',
    fix: 'If the action is intended, change the policy key that the error names.',
  },
  APPROVAL_REQUIRED: {
    meaning:
      'The call needs an approval, and nobody could be asked. Nothing ran, unless a nested call needed the approval (see `meta.attempts`).',
    fix: 'Run `sandbox approvals approve` with `details.approvalId`, and repeat the call.',
  },
  APPROVAL_DENIED: {
    meaning: 'The approval was denied, or the named approval cannot be used for this call.',
    fix: 'Ask the approver. A denied request blocks identical calls until it expires.',
  },
  CHANGES_HELD: {
    meaning: 'The skill succeeded and `data` has its result, but its file changes were not applied.',
    fix: 'Inspect them with `sandbox changes show`, and apply them with `sandbox changes apply`.',
  },
  SKILL_UNAVAILABLE: {
    meaning: 'The skill is disabled, its circuit breaker is open, or its health probe failed.',
    fix: '`sandbox list --all` shows the reason. `sandbox enable` enables the skill and closes its breakers.',
  },
  BACKEND_UNAVAILABLE: {
    meaning: 'No backend can run the skill safely.',
    fix: 'Run `sandbox doctor`. Python and shell skills need bubblewrap or a Docker engine.',
  },
  STORE_UNAVAILABLE: {
    meaning: 'The state folder cannot be read or written. Nothing ran, unless `meta.attempts` says otherwise.',
    fix: 'Run `sandbox doctor`. Free disk space, or name a writable folder with `--state`.',
  },
  RATE_LIMITED: {
    meaning: "The call exceeded the policy's rate or concurrency limit. Nothing ran.",
    fix: 'Call again after `details.retryAfterMs`.',
  },
  OVERLOADED: {
    meaning: "The caller's share of the queue is full. Nothing ran.",
    fix: 'Call again later, or raise `--workers` or `--queue`.',
  },
  STEP_LIMIT: {
    meaning: 'The task has made too many calls, or a call has made too many nested calls. Nothing ran.',
    fix: 'Run `sandbox tasks reset`, or raise `tasks.steps` or `calls.most`.',
  },
  LOOP_DETECTED: {
    meaning: 'The task keeps repeating a call that gives the same result. Nothing ran.',
    fix: 'Change the input, or use another skill.',
  },
  CANCELED: {
    meaning:
      'The call was stopped by Ctrl-C, `signal`, `close()` or `sandbox executions cancel`, or its token was revoked or expired.',
    fix: 'Call again if you still need the result.',
  },
  INTERRUPTED: {
    meaning: 'The worker, the sandbox, the Docker engine or the host died, or was killed for violating the protocol.',
    fix: 'The skill may have done part of its work. Check that before you call again.',
  },
  INTERNAL: { meaning: 'skill-sandbox has a bug.', fix: 'Report it, with the envelope.' },
} as const;
