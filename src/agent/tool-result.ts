/** Reduces a call's envelope to a short tool result for a model, without stack traces or host paths. */
import { basename, posix } from 'node:path';
import { isSandboxed } from '../backend-names.ts';
import type { Envelope, EnvelopeError, Meta } from '../broker/envelope.ts';
import { isPlainGitData } from '../changes/git-data.ts';
import { type ErrorCode, toSandboxError } from '../errors.ts';
import { parseExactly } from '../json.ts';
import { redactAllPaths } from './host-paths.ts';
import { stripInvisible, truncate } from './sanitize.ts';
import type { ToolResult } from './types.ts';

type Redact = (text: string) => string;

const MAX_LOG_LENGTH = 1000;
const MAX_FILES = 20;
const MAX_NOTES = 5;
/** Keys of `error.details` that are meant for an operator, or that repeat the message. */
const OMITTED_DETAILS = ['stack', 'access', 'paths', 'problems', 'reported'];
/** Errors with these codes describe the host, so every absolute path in them is redacted. */
const HOST_ERROR_CODES: ErrorCode[] = ['INTERNAL', 'INVALID_POLICY', 'BACKEND_UNAVAILABLE', 'STORE_UNAVAILABLE'];
/** Matches Node's stack frames, and Python's together with their source lines. */
const STACK_FRAMES =
  /^(?: +at .*(?:\d|\)|\{)|Traceback \(most recent call last\):| {2}File ".*", line \d.*(?:\n {4}.*)*)$\n?/gm;

const isEmpty = (value: unknown) => !value || (typeof value === 'object' && Object.keys(value).length === 0);
const omitEmpty = (fields: object) => Object.fromEntries(Object.entries(fields).filter(([, value]) => !isEmpty(value)));
const sanitize = (text: string, maxLength: number, redact: Redact) =>
  truncate(redact(stripInvisible(text.slice(0, 4 * maxLength)).replace(STACK_FRAMES, '')).trim(), maxLength);

/** Keeps the end of a log, which is where a failure is usually reported. */
function logTail(log: string, redact: Redact): string {
  const text = redact(stripInvisible(log.slice(-8 * MAX_LOG_LENGTH)).replace(STACK_FRAMES, '')).trim();
  return text.length > MAX_LOG_LENGTH ? `…${stripInvisible(text.slice(-MAX_LOG_LENGTH))}` : text;
}

function sanitizeError({ message, hint, details, skillCode, ...rest }: EnvelopeError, redact: Redact): EnvelopeError {
  const { code, approvalId } = Object(details.fallback);
  const sanitizeStrings = (_: string, item: unknown) =>
    typeof item === 'string' ? sanitize(item, 1000, redact) : item;
  // The fallback's message is dropped: it names the fallback skill, which may be hidden from the model.
  const entries = Object.entries({ ...details, fallback: code && { code, approvalId } }).flatMap(([key, value]) => {
    if (value === undefined || OMITTED_DETAILS.includes(key)) return [];
    const json = JSON.stringify(value, sanitizeStrings);
    return json.length > 2000 ? [] : [[key, parseExactly(json)]];
  });
  return {
    ...rest,
    message: sanitize(message, 3000, redact),
    hint: sanitize(hint, 1500, redact),
    details: Object.fromEntries(entries),
    ...(skillCode && { skillCode: sanitize(skillCode, 256, redact) }),
  };
}

/**
 * Lists the files of a call's own output folder, by the paths that the argument `files` takes. With a workspace and
 * no folder for files, they are in a temp folder, and have absolute paths.
 */
function summarizeOutput({ executionId, outDir, files: all }: Meta, hasWorkspace: boolean) {
  const dir = hasWorkspace && outDir && basename(outDir) !== executionId ? outDir : executionId;
  const listed = all.filter(({ change }) => change !== 'deleted').slice(0, MAX_FILES);
  const files = listed.filter(({ saved }) => saved).map(({ path, bytes }) => ({ path: posix.join(dir, path), bytes }));
  const unsavedFiles = listed.filter(({ saved }) => !saved).map(({ path, bytes }) => ({ path, bytes }));
  return { files, unsavedFiles, moreFiles: all.length - listed.length };
}

/** Lists the changes to a workspace. A commit's objects and refs are only counted. */
function summarizeEdits({ files: all }: Meta) {
  const own = all.filter((file) => !isPlainGitData(file));
  const listed = own.slice(0, MAX_FILES);
  const pick = (isSaved: boolean) =>
    listed.filter(({ saved }) => saved === isSaved).map(({ path, change }) => ({ path, change }));
  const [moreFiles, gitFiles] = [own.length - listed.length, all.length - own.length];
  return { files: pick(true), unsavedFiles: pick(false), moreFiles, gitFiles };
}

function summarizeMeta(meta: Meta, redact: Redact, workspace: string | undefined): ToolResult['meta'] {
  const { executionId, attempts, degraded, exitCode, logs, reference, outDir } = meta;
  // A skill that the policy keeps out of the workspace saves to an output folder.
  const isInWorkspace = workspace !== undefined && (outDir ?? workspace) === workspace;
  const note = (text: string) => sanitize(text, 400, redact);
  // A program's stdout is already in `data`.
  const stdout = exitCode === null && logTail(logs.stdout, redact);
  const denials = meta.denials.slice(0, MAX_NOTES);
  const optional = omitEmpty({
    // If a fallback answered, the name, version and warnings would reveal a skill that may be hidden.
    ...(!degraded && { skill: meta.skill, version: meta.version && note(meta.version) }),
    warnings: degraded ? [] : meta.warnings.slice(-MAX_NOTES).map(note),
    degraded,
    exitCode,
    reference,
    logs: omitEmpty({ stdout, stderr: logTail(logs.stderr, redact) }),
    ...(isInWorkspace ? summarizeEdits(meta) : summarizeOutput(meta, workspace !== undefined)),
    denials: denials.map(({ kind, target, reason }) => ({ kind, target: note(target), reason: note(reason) })),
  });
  return { executionId, attempts, ...optional };
}

const chooseRedactor = (isFromHost: boolean, redact: Redact): Redact =>
  isFromHost ? (text) => redactAllPaths(redact(text)) : redact;

export function envelopeToResult(
  { status, data, error, meta }: Envelope,
  redactKnownPaths: Redact,
  workspace?: string,
): ToolResult {
  const isFromHost =
    (meta.backend !== null && !isSandboxed(meta.backend)) || (error !== null && HOST_ERROR_CODES.includes(error.code));
  const redact = chooseRedactor(isFromHost, redactKnownPaths);
  return { status, data, error: error && sanitizeError(error, redact), meta: summarizeMeta(meta, redact, workspace) };
}

/** Wraps the result of a tool that runs no skill, such as search_skills. */
export function dataToResult(data: unknown): ToolResult {
  return { status: 'success', data, error: null, meta: { executionId: null, attempts: 0 } };
}

export function errorToResult(thrown: unknown, redact: Redact = (text) => text): ToolResult {
  const { code, message, hint, details } = toSandboxError(thrown);
  const error = sanitizeError(
    { code, message, hint, retryable: false, details },
    chooseRedactor(HOST_ERROR_CODES.includes(code), redact),
  );
  return { ...dataToResult(null), status: 'error', error };
}
