/** Makes of an envelope what a model needs, and no more. */

import { posix } from 'node:path';
import type { Envelope, EnvelopeError, Meta } from '../broker/envelope.ts';
import type { ErrorCode } from '../errors.ts';
import { parseExactly } from '../json.ts';
import { toErrorResult } from '../runtime/execution.ts';
import { withoutAnyPath } from './host-paths.ts';
import { cut, seen } from './text.ts';
import type { ToolResult } from './tool.ts';

type Hide = (text: string) => string;

const LONGEST_LOG = 1000;
const MOST_FILES = 20;
const MOST_NOTES = 5;
/** For an operator, or said in the message already. */
const DROPPED = ['stack', 'access', 'paths', 'problems', 'reported'];
/** These tell of the host, so that any path in them is one of its own. */
const OF_THE_HOST: ErrorCode[] = ['INTERNAL', 'INVALID_POLICY', 'BACKEND_UNAVAILABLE', 'STORE_UNAVAILABLE'];
/** Node's frames, and Python's with their lines of code. */
const FRAMES =
  /^(?: +at .*(?:\d|\)|\{)|Traceback \(most recent call last\):| {2}File ".*", line \d.*(?:\n {4}.*)*)$\n?/gm;

const isEmpty = (value: unknown) => !value || (typeof value === 'object' && Object.keys(value).length === 0);
const filled = (fields: object) => Object.fromEntries(Object.entries(fields).filter(([, value]) => !isEmpty(value)));
const tidy = (text: string, most: number, hide: Hide) =>
  cut(hide(seen(text.slice(0, 4 * most)).replace(FRAMES, '')).trim(), most);

/** A log says at its end what went wrong. */
function endOf(log: string, hide: Hide): string {
  const text = hide(seen(log.slice(-8 * LONGEST_LOG)).replace(FRAMES, '')).trim();
  return text.length > LONGEST_LOG ? `…${seen(text.slice(-LONGEST_LOG))}` : text;
}

function errorOf({ message, hint, details, skillCode, ...rest }: EnvelopeError, hide: Hide): EnvelopeError {
  const { code, approvalId } = Object(details.fallback);
  // A fallback may be a hidden skill, and its message names it.
  const kept = Object.entries({ ...details, fallback: code && { code, approvalId } }).flatMap(([key, value]) => {
    if (value === undefined || DROPPED.includes(key)) return [];
    const json = JSON.stringify(value, (_key, item) => (typeof item === 'string' ? tidy(item, 1000, hide) : item));
    return json.length > 2000 ? [] : [[key, parseExactly(json)]];
  });
  return {
    ...rest,
    message: tidy(message, 3000, hide),
    hint: tidy(hint, 1500, hide),
    details: Object.fromEntries(kept),
    ...(skillCode && { skillCode: tidy(skillCode, 256, hide) }),
  };
}

function metaOf(meta: Meta, hide: Hide): ToolResult['meta'] {
  const { executionId, attempts, degraded, exitCode, logs, reference } = meta;
  const listed = meta.files.filter(({ change }) => change !== 'deleted').slice(0, MOST_FILES);
  const files = listed
    .filter(({ saved }) => saved)
    .map(({ path, bytes }) => ({ path: posix.join(executionId, path), bytes }));
  const unsavedFiles = listed.filter(({ saved }) => !saved).map(({ path, bytes }) => ({ path, bytes }));
  const note = (text: string) => tidy(text, 400, hide);
  return {
    executionId,
    attempts,
    ...filled({
      // Where a fallback has answered, these two and the first warning are about a skill that may be hidden.
      ...(!degraded && { skill: meta.skill, version: meta.version && note(meta.version) }),
      warnings: degraded ? [] : meta.warnings.slice(-MOST_NOTES).map(note),
      ...{ degraded, exitCode, reference },
      // A program's stdout is its data.
      logs: filled({ stdout: exitCode === null && endOf(logs.stdout, hide), stderr: endOf(logs.stderr, hide) }),
      ...{ files, unsavedFiles },
      moreFiles: meta.files.length - listed.length,
      denials: meta.denials
        .slice(0, MOST_NOTES)
        .map(({ kind, target, reason }) => ({ kind, target: note(target), reason: note(reason) })),
    }),
  };
}

const hiderFor = (isOfTheHost: boolean, hide: Hide): Hide =>
  isOfTheHost ? (text) => withoutAnyPath(hide(text)) : hide;

export function fromEnvelope({ status, data, error, meta }: Envelope, hideKnown: Hide): ToolResult {
  const hide = hiderFor(meta.backend === 'host' || (error !== null && OF_THE_HOST.includes(error.code)), hideKnown);
  return { status, data, error: error && errorOf(error, hide), meta: metaOf(meta, hide) };
}

/** For an answer that took no execution. */
export const fromData = (data: unknown): ToolResult => ({
  status: 'success',
  data,
  error: null,
  meta: { executionId: null, attempts: 0 },
});

export function fromThrown(thrown: unknown, hide: Hide = (text) => text): ToolResult {
  const { code = 'INTERNAL', message = '', hint = '', details = {} } = toErrorResult(thrown).error ?? {};
  const error = errorOf({ code, message, hint, retryable: false, details }, hiderFor(OF_THE_HOST.includes(code), hide));
  return { ...fromData(null), status: 'error', error };
}
