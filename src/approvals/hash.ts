/** Hashes by which two values, or two requests, are told to be the same. */
import { hash } from 'node:crypto';
import { resolve } from 'node:path';
import { parseExactly } from '../json.ts';
import type { Call } from '../runtime/call.ts';
import { isMap } from '../skill/manifest-parser.ts';
import { KB } from '../units.ts';

/** To sort the keys of a larger one would hold the host. */
const MAX_SORTED_BYTES = 64 * KB;

function sortKeys(_key: string, value: unknown): unknown {
  if (value instanceof Map) return [...value];
  if (!isMap(value) || JSON.isRawJSON(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** The order of an object's keys makes no difference. */
export const hashValue = (value: unknown): string => hash('sha256', JSON.stringify(value, sortKeys));

export function hashJson(json: Buffer | string): string {
  return json.length > MAX_SORTED_BYTES ? hash('sha256', json) : hashValue(parseExactly(String(json)));
}

/** What a caller has asked for, but for stdin and files, whichever version would answer. */
export function hashRequest({ caller, target, root, command, args, input }: Call): string {
  const place = /^\.{0,2}\//.test(target) ? resolve(target) : target;
  return hashValue({ caller, target: place, root, command, args, input: input && hashJson(input) });
}
