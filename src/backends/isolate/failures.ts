/** Converts a failure that the isolate's runtime detected, such as a missing module, to a `SandboxError`. */
import { SandboxError } from '../../errors.ts';
import { limitError } from '../../policy/limits.ts';
import type { RunSpec } from '../backend.ts';
import { inexactInputError, unserializableResultError } from '../function-end.ts';
import { memoryError } from './limit-monitor.ts';
import type { JobOutcome } from './protocol.ts';

const HINTS = {
  syntax: "Correct the skill's code.",
  escape: 'A skill can import only its own files. Move the file into it, or pass a parent folder as --root DIR.',
  missing:
    "Put the file in the skill's folder. For a package, list it in the skill's package.json or the policy's dependencies.npm, and run `sandbox prepare` with the same --policy as the call.",
  unsupported: 'Run it with --backend container, which has all of Node.',
  singleFile: 'A script with no manifest is loaded alone. Pass --root DIR to include the folder that it imports from.',
};

export function toFailureError(
  { reason, message, stack }: Extract<JobOutcome, { kind: 'failed' }>,
  { skill, policy }: RunSpec,
): SandboxError {
  const details = stack ? { stack } : {};
  const isSingleFile = skill.location.folder === undefined;
  switch (reason) {
    case 'syntax':
      return new SandboxError('INVALID_SKILL', `The skill cannot be loaded: ${message}`, HINTS.syntax, details);
    case 'path-escape':
      return new SandboxError('INVALID_SKILL', message, isSingleFile ? HINTS.singleFile : HINTS.escape, details);
    case 'not-found':
      return new SandboxError('MISSING_DEPENDENCY', message, isSingleFile ? HINTS.singleFile : HINTS.missing, details);
    case 'unsupported':
      return new SandboxError('MISSING_DEPENDENCY', message, HINTS.unsupported, details);
    case 'unserializable':
      return unserializableResultError(message);
    case 'inexact-input':
      return inexactInputError(message);
    case 'oversize':
      return limitError('output', policy.limits, "The skill's result is larger than");
    case 'memory':
      return memoryError(policy.limits, 'The skill');
  }
}
