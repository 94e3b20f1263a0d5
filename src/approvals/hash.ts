/** Hashes JSON values so that equal values get equal hashes. Stored approvals and denials hold these hashes. */
import { hash } from 'node:crypto';
import { parseExactly } from '../json.ts';
import { isMap } from '../skill/manifest-parser.ts';
import { KB } from '../units.ts';

/** Sorting the keys of larger JSON would block the event loop, so its text is hashed as it is. */
const MAX_SORTED_BYTES = 64 * KB;

function sortKeys(_key: string, value: unknown): unknown {
  if (value instanceof Map) return [...value];
  if (!isMap(value) || JSON.isRawJSON(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** The order of an object's keys does not affect the hash. */
export const hashValue = (value: unknown): string => hash('sha256', JSON.stringify(value, sortKeys));

export const hashJson = (json: Buffer | string): string =>
  json.length > MAX_SORTED_BYTES ? hash('sha256', json) : hashValue(parseExactly(String(json)));
