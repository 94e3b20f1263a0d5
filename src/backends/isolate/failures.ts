/** Converts a failure that the isolate's runtime detected, such as a missing module, to a `SandboxError`. */

import { SandboxError } from '../../errors.ts';
import { type Hint, HintedError, howToIncludeFolder, howToSet } from '../../hints.ts';
import { limitError } from '../../policy/limits.ts';
import type { RunSpec } from '../backend.ts';
import { inexactInputError, unserializableResultError } from '../function-end.ts';
import { memoryError } from './limit-monitor.ts';
import type { JobOutcome } from './protocol.ts';

const PACKAGE_HINT =
  "For a package, list it in the skill's package.json or the policy's dependencies.npm, and run `sandbox prepare` with the same --policy as the call.";
const POLICY_KEEPS_ISOLATE_HINT =
  'The policy keeps this skill in the isolate. The native and container backends have all of Node.';
const BACKEND = process.platform === 'linux' ? 'native' : 'container';
const FULL_NODE = { flag: `--backend ${BACKEND}`, option: `backend: "${BACKEND}"`, policy: `backend: ${BACKEND}` };

const escapeHint: Hint = (entryPoint) =>
  `A skill can import only its own files. To add that file to the script's, ${howToIncludeFolder(entryPoint)}.`;
const loneScriptHint: Hint = (entryPoint) =>
  `The script was loaded alone. If it imports a file beside it, ${howToIncludeFolder(entryPoint)}. ${PACKAGE_HINT}`;
const notFoundHint: Hint = () => `For a file, check its path in the skill's folder. ${PACKAGE_HINT}`;
const unsupportedHint: Hint = (entryPoint) =>
  `The native and container backends have all of Node. To choose one, ${howToSet(entryPoint, FULL_NODE)}`;
const projectImportHint: Hint = (entryPoint) =>
  `The isolate imports only the skill's own files. To import the project's, ${howToSet(entryPoint, FULL_NODE)}`;

export function toFailureError(
  { reason, message, stack }: Extract<JobOutcome, { kind: 'failed' }>,
  { skill, policy, workspace }: RunSpec,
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
    case 'path-escape':
      return new HintedError('INVALID_SKILL', message, workspace ? projectImportHint : escapeHint, details);
    case 'not-found':
      return new HintedError('MISSING_DEPENDENCY', message, isSingleFile ? loneScriptHint : notFoundHint, details);
    case 'unsupported':
      return policy.backend === 'isolate'
        ? new SandboxError('MISSING_DEPENDENCY', message, POLICY_KEEPS_ISOLATE_HINT, details)
        : new HintedError('MISSING_DEPENDENCY', message, unsupportedHint, details);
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
