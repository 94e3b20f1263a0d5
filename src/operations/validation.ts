/** Validates and parses the arguments that several operations share: actors, names, ids and times. */

import { userInfo } from 'node:os';
import * as z from 'zod/mini';
import { invalidInput, SandboxError, tryOrUndefined } from '../errors.ts';
import { labelSchema } from '../runtime/call.ts';
import { foldName } from '../skill-name.ts';
import { parseDuration } from '../units.ts';

export interface ActorOptions {
  /** The name to record as having done this. Default: the operating system user. */
  by?: string;
}

export const actorShape = { by: labelSchema };
export const reasonSchema = z.string().check(z.minLength(1), z.maxLength(2000));
export const limitSchema = z.int().check(z.positive());
export const signalSchema = z.instanceof(AbortSignal);

const MIN_ID_PREFIX_LENGTH = 6;

export function actorName({ by }: ActorOptions): string {
  // In a container, the user often has no name.
  return by ?? tryOrUndefined(() => userInfo().username) ?? `uid ${process.getuid?.()}`;
}

export function requireText(value: unknown, label: string): string {
  if (typeof value === 'string' && value.trim() !== '') return value.trim();
  throw invalidInput(`${label} must be a string that is not empty.`, 'Pass it as an argument.');
}

export const normalizeSkillName = (name: unknown): string => foldName(requireText(name, "A skill's name"));

/** Expands an id, or a unique prefix of one, to the full id. Throws if there is no match or more than one. */
export function resolveId(
  raw: unknown,
  noun: string,
  table: { idsWithPrefix(prefix: string): string[] },
  command?: string,
): string {
  const prefix = requireText(raw, `The id of the ${noun}`).toLowerCase();
  const [id, another] = prefix.length < MIN_ID_PREFIX_LENGTH ? [] : table.idsWithPrefix(prefix);
  if (id && !another) return id;
  if (another) throw invalidInput(`More than one ${noun} starts with ${prefix}.`, 'Give more of the id.');
  throw notFound(noun, prefix, command);
}

/** An unknown id. The hint names a CLI command, so the HTTP server recognizes this class and replaces the hint. */
export class RecordNotFoundError extends SandboxError {}

export function notFound(noun: string, id: string, command = `${noun}s`): SandboxError {
  const hint = `Find the id with \`sandbox ${command} list\`, using the same state directory.`;
  return new RecordNotFoundError('NOT_FOUND', `There is no ${noun} ${id.slice(0, 300)}.`, hint);
}

/** Parses a time, or a duration before now. Only ISO 8601 dates are accepted, because 01/02/2030 is ambiguous. */
export function parseTime(since: Date | string): number {
  const ago = typeof since === 'string' ? parseDuration(since) : undefined;
  if (ago !== undefined) return Date.now() - ago;
  const isoTime = (text: string) => (/^\d{4}-\d\d-\d\d([T ]|$)/i.test(text) ? Date.parse(text) : Number.NaN);
  const time = since instanceof Date ? since.getTime() : isoTime(since.trim());
  if (!Number.isNaN(time)) return time;
  throw invalidInput(`"${since}" is not a time.`, 'Use a duration such as 7d, or a time such as 2030-01-31T08:00Z.');
}
