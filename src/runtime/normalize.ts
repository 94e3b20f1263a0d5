/** Turns a skill's output and exit into data or an error. It does no I/O, and never lets the skill pick the code. */
import type { RunExit } from '../backends/backend.ts';
import type { Result } from '../broker/envelope.ts';
import { SandboxError } from '../errors.ts';
import { HARD_LIMITS } from '../hard-limits.ts';
import { DuplicateKeyError, parseKeepingFloats } from '../json.ts';
import { isNestedTooDeeply } from '../json-depth.ts';
import { isMap } from '../skill/manifest-parser.ts';

export interface RawOutput {
  exit: RunExit;
  stdout: string;
  stderr: string;
  /** Some of the bytes behind `stdout` were not UTF-8. */
  isStdoutBinary?: boolean;
  /** The caller receives the bytes of stdout as they are written. */
  isStreamed?: boolean;
  /** The manifest says that a result is never an envelope. */
  raw: boolean;
  /** Applied before a text is truncated, so that truncation cannot leave half a secret behind. */
  redact: (text: string) => string;
}

interface SkillFailure {
  message: string;
  code?: string;
  details: Record<string, unknown>;
}

const MAX_MESSAGE_LENGTH = 2000;
const SKILL_FAILED_HINT =
  'The skill itself failed. Read its message and meta.logs, and change the input if they point to it.';

interface ParsedResult {
  data: unknown;
  failure?: SkillFailure;
  /** Why the result cannot be returned faithfully. */
  unreadable?: SandboxError;
}

/** Returns neither key if the text is not JSON. */
function tryParseJson(text: string): { value?: unknown; duplicate?: DuplicateKeyError } {
  try {
    return { value: parseKeepingFloats(text) };
  } catch (error) {
    return error instanceof DuplicateKeyError ? { duplicate: error } : {};
  }
}

function toText(value: unknown): string | undefined {
  if (typeof value === 'number' || JSON.isRawJSON(value)) return JSON.stringify(value);
  return typeof value === 'string' ? value : undefined;
}
const isPresent = (value: unknown) => value !== undefined && value !== null;

/** Unwraps a skill's own `{status: "ok", data}` or `{status: "error", message}`. Returns undefined for other values. */
function unwrapEnvelope(value: unknown): { data: unknown; failure?: SkillFailure } | undefined {
  if (!isMap(value)) return undefined;
  const { status, error, message, ...rest } = value;
  if (status === 'error' && (isPresent(error) || isPresent(message))) {
    const inner = isMap(error) ? error : {};
    const text = toText(inner.message) ?? toText(message) ?? toText(error) ?? JSON.stringify(error ?? message);
    // In `{error: "NOT_FOUND", message: "No such order"}`, `error` is the code.
    const code =
      toText(inner.code) ??
      toText(rest.code) ??
      toText(rest.error_code) ??
      (text === toText(error) ? undefined : toText(error));
    return { data: rest.data ?? null, failure: { message: text, code, details: { reported: value } } };
  }
  const [key, another] = Object.keys(rest);
  const isWrapper =
    ['success', 'ok'].includes(status as string) && !isPresent(error) && message === undefined && another === undefined;
  return isWrapper && (key === 'data' || key === 'result') ? { data: rest[key] } : undefined;
}

function parseResult({ exit, stdout, isStdoutBinary, isStreamed, raw }: RawOutput): ParsedResult {
  const isReturned = exit.kind === 'returned';
  const text = isReturned ? exit.json : stdout.replace(/^\uFEFF/, '');
  // A streaming caller already has the exact bytes, so this is not an error for it.
  const reject = (message: string, hint: string): ParsedResult =>
    isStreamed && !isReturned
      ? { data: null }
      : { data: null, unreadable: new SandboxError('INVALID_OUTPUT', message, hint) };
  if (isStdoutBinary && !isReturned)
    return reject(
      "The skill's standard output is not UTF-8 text.",
      'The skill must print UTF-8, and write other data to a file or print it as base64.',
    );
  const { value, duplicate } = tryParseJson(text);
  if (duplicate)
    return reject(`The skill's result is ambiguous. ${duplicate.message}`, 'The skill must print each key once.');
  if (value === undefined) return { data: text === '' ? null : text };
  if (isNestedTooDeeply(text))
    return reject(
      `The skill's result nests more than ${HARD_LIMITS.nesting} levels deep.`,
      'The skill must return flatter data.',
    );
  // A function may return its envelope as JSON text.
  const mayBeEnvelope = isReturned && typeof value === 'string' && /^\s*\{/.test(value) && !isNestedTooDeeply(value);
  const inner = mayBeEnvelope ? tryParseJson(value).value : value;
  return (!raw && unwrapEnvelope(inner)) || { data: value };
}

/** Matches stack frames, the carets below a line of code, and the fields that Node prints after an error's message. */
const STDERR_NOISE = /^(\s+at |[\s~^]+$| {2}(errno|code|syscall|path): |\}$|Node\.js v)/;

/** Most programs say why they failed at the end of stderr. */
function describeExit(exitCode: number, stderr: string): SkillFailure {
  const lastLines = stderr
    .slice(-MAX_MESSAGE_LENGTH / 2)
    .split('\n')
    .filter((line) => line.trim() && !STDERR_NOISE.test(line))
    .slice(-5)
    .join('\n');
  return { message: `The skill exited with code ${exitCode}${lastLines ? `: ${lastLines.trim()}` : '.'}`, details: {} };
}

export function normalize(output: RawOutput): Result {
  const { exit, redact } = output;
  if (exit.kind === 'stopped') return { data: null, error: exit.error };
  const result: ParsedResult = exit.kind === 'threw' && exit.inFunction ? { data: null } : parseResult(output);
  const { data } = result;

  const crash =
    exit.kind === 'threw'
      ? { message: exit.message, code: exit.code, details: exit.stack ? { stack: exit.stack } : {} }
      : exit.kind === 'exited' && exit.exitCode !== 0
        ? (result.failure ?? describeExit(exit.exitCode, output.stderr))
        : undefined;
  const failure = crash ?? result.failure;
  if (!failure) return result.unreadable ? { data: null, error: result.unreadable } : { data };

  const message = redact(failure.message).slice(0, MAX_MESSAGE_LENGTH) || 'The skill failed, and gave no reason.';
  const skillCode = failure.code && redact(failure.code).slice(0, 256);
  return { data, error: new SandboxError('SKILL_ERROR', message, SKILL_FAILED_HINT, failure.details), skillCode };
}
