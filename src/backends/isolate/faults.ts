/** The errors for the ways in which the isolate's runtime, rather than a skill's own code, can fail a call. */
import { SandboxError } from '../../errors.ts';
import { limitError } from '../../policy/limits.ts';
import type { RunSpec } from '../backend.ts';
import { inexactInputError, unserializableResultError } from '../value-errors.ts';
import { memoryError } from './limit-monitor.ts';
import type { JobEnding } from './protocol.ts';

const ROOT_HINT =
  'A file with no manifest beside it brings only itself. Pass --root DIR to bring the folder that it imports from.';

export function faultError(
  { reason, message, stack }: Extract<JobEnding, { kind: 'fault' }>,
  { skill, policy }: RunSpec,
): SandboxError {
  const details = stack ? { stack } : {};
  const isSingleFile = skill.location.folder === undefined;
  switch (reason) {
    case 'syntax':
      return new SandboxError(
        'INVALID_SKILL',
        `The skill cannot be loaded: ${message}`,
        "Correct the skill's code.",
        details,
      );
    case 'outside':
      return new SandboxError(
        'INVALID_SKILL',
        message,
        isSingleFile
          ? ROOT_HINT
          : 'A skill can import only its own files. Move the file in, or name a wider folder with --root DIR.',
        details,
      );
    case 'missing':
      return new SandboxError(
        'MISSING_DEPENDENCY',
        message,
        isSingleFile
          ? ROOT_HINT
          : "Put the file in the skill's folder. For a package, list it in the skill's package.json or the policy's dependencies.npm, and run `sandbox prepare`.",
        details,
      );
    case 'unprovided':
      return new SandboxError(
        'MISSING_DEPENDENCY',
        message,
        'Run it with --backend container, which has all of Node.',
        details,
      );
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
