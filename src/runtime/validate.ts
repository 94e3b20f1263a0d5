/** Decides what a skill is handed, and holds input and output to the manifest's schemas. */

import type { Invocation } from '../backends/backend.ts';
import type { CheckResult, SchemaCheck } from '../backends/schema-check.ts';
import { SandboxError } from '../errors.ts';
import { DuplicateKeyError, parseExactly } from '../json.ts';
import type { Manifest } from '../skill/manifest.ts';
import { KB } from '../units.ts';
import { type Call, toInputBuffer } from './call.ts';

export type SchemaChecker = (check: Pick<SchemaCheck, 'subject' | 'schema' | 'json'>) => Promise<CheckResult>;

const MAX_ARGUMENT_BYTES = 64 * KB;
const EMPTY_STDIN = Buffer.alloc(0);

function formatProblems({ problems, total }: CheckResult): string {
  const lines = problems.map(({ message }) => `\n- ${message}`).join('');
  return total > problems.length ? `${lines}\n- and ${total - problems.length} more` : lines;
}

/** For a skill with parameters, a sole JSON argument is the input. */
function parseSoleArgument([only, another]: string[]): Buffer | undefined {
  if (only === undefined || another !== undefined) return undefined;
  try {
    parseExactly(only);
  } catch (error) {
    // What was plainly meant as the input must not slip past its schema because of a typo.
    if (!only.trimStart().startsWith('{') && !(error instanceof DuplicateKeyError)) return undefined;
    throw new SandboxError(
      'INVALID_INPUT',
      `The argument is not valid JSON: ${(error as Error).message}`,
      'Correct the JSON, and quote it for the shell.',
    );
  }
  return toInputBuffer(only);
}

export async function validateInput(call: Call, manifest: Manifest, check: SchemaChecker): Promise<Invocation> {
  const { parameters } = manifest;
  const fromArgument = parameters && !call.input ? parseSoleArgument(call.args) : undefined;
  const args = fromArgument ? [] : call.args;
  let input = fromArgument ?? call.input;
  if (manifest.form === 'function' && args.length > 0) {
    throw new SandboxError(
      'INVALID_INPUT',
      `The skill ${manifest.name} is a function, and takes no arguments.`,
      'Pass its input as JSON, with --input.',
    );
  }

  // A program that is driven by arguments alone has no input to check.
  if (parameters && (input || args.length === 0)) {
    const verdict = await check({ subject: 'input', schema: parameters, json: input ?? Buffer.from('{}') });
    if (verdict.total > 0) {
      const message = `The input does not fit the parameters of ${manifest.name}:${formatProblems(verdict)}`;
      throw new SandboxError('INVALID_INPUT', message, 'Correct each of these, and call again.', {
        problems: verdict.problems,
      });
    }
    input = verdict.filled;
  }
  return {
    form: manifest.form ?? (args.length > 0 ? 'program' : 'auto'),
    input,
    inputAsArgument: input !== undefined && args.length === 0 && input.length < MAX_ARGUMENT_BYTES,
    args,
    stdin: call.stdin ?? input ?? call.liveStdin ?? EMPTY_STDIN,
  };
}

export async function validateOutput(
  data: unknown,
  schema: string,
  check: SchemaChecker,
): Promise<SandboxError | undefined> {
  // The skill has run, so its files are still to be delivered, whatever becomes of this check.
  const verdict = await check({ subject: 'output', schema, json: Buffer.from(JSON.stringify(data)) }).catch((error) =>
    error instanceof SandboxError ? error : Promise.reject(error),
  );
  if (verdict instanceof SandboxError) return verdict;
  if (verdict.total === 0) return undefined;
  const message = `The skill's result does not fit what its manifest says that it returns:${formatProblems(verdict)}`;
  return new SandboxError(
    'INVALID_OUTPUT',
    message,
    'The fault is in the skill, not in the input. Do not rely on its data.',
    { problems: verdict.problems },
  );
}
