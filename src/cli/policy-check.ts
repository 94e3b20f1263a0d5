/** Implements `sandbox policy check`. */
import { SandboxError } from '../errors.ts';
import { loadPolicy } from '../policy/load.ts';
import { findWarnings } from '../policy/warnings.ts';
import { EXIT_USAGE, formatJson, toSingleLine } from './terminal.ts';

export function policyCheckCommand(source: string | undefined, { json }: { json?: boolean }): number {
  if (source === undefined)
    throw new SandboxError('INVALID_POLICY', 'No policy was given.', 'For example: sandbox policy check policy.yaml');
  let errors: string[] = [];
  let warnings: string[] = [];
  try {
    warnings = findWarnings(loadPolicy(source));
  } catch (error) {
    if (!(error instanceof SandboxError)) throw error;
    errors = error.message.split('\n');
  }
  const valid = errors.length === 0;
  const lines = valid ? [...warnings.map((warning) => `Warning: ${warning}`), `${source} is valid.`] : errors;
  if (json) process.stdout.write(formatJson({ valid, errors, warnings }));
  else process[valid ? 'stdout' : 'stderr'].write(lines.map((line) => `${toSingleLine(line)}\n`).join(''));
  return valid ? 0 : EXIT_USAGE;
}
