/** Implements `sandbox policy check`. */
import { SandboxError } from '../errors.ts';
import { checkPolicy } from '../policy/check.ts';
import { EXIT_USAGE, formatJson, toSingleLine } from './terminal.ts';

export function policyCheckCommand(source: string | undefined, { json }: { json?: boolean }): number {
  if (source === undefined)
    throw new SandboxError('INVALID_POLICY', 'No policy was given.', 'For example: sandbox policy check policy.yaml');
  const { valid, errors, warnings } = checkPolicy(source);
  const lines = valid ? [...warnings.map((warning) => `Warning: ${warning}`), `${source} is valid.`] : errors;
  if (json) process.stdout.write(formatJson({ valid, errors, warnings }));
  else process[valid ? 'stdout' : 'stderr'].write(lines.map((line) => `${toSingleLine(line)}\n`).join(''));
  return valid ? 0 : EXIT_USAGE;
}
