/** Reads a skill's `examples/`, for its tests and for a review. */

import { join } from 'node:path';
import { getErrorMessage } from '../errors.ts';
import { HARD_LIMITS } from '../hard-limits.ts';
import { parseExactly } from '../json.ts';
import { isNestedTooDeeply } from '../json-depth.ts';
import { formatSize, MB } from '../units.ts';
import type { Skill } from './skill.ts';

export interface ExampleFile {
  /** Without its folder and its extensions: an input and what is expected of it have the same. */
  name: string;
  path: string;
  bytes: Buffer;
}

export interface Examples {
  inputs: ExampleFile[];
  expected: ExampleFile[];
  /** All else, as absolute paths, for the working directory. */
  files: string[];
}

/** Parsing blocks the host. */
const MAX_EXAMPLE_BYTES = 4 * MB;

export function listExamples({ snapshot, location }: Skill): Examples {
  if (location.folder === undefined) return { inputs: [], expected: [], files: [] };
  const folder = `${location.home ?? ''}examples/`;
  const [inputs, expected]: [ExampleFile[], ExampleFile[]] = [[], []];
  const others = new Set<string>();
  for (const [path, { bytes }] of snapshot.files) {
    if (!path.startsWith(folder)) continue;
    const relativePath = path.slice(folder.length);
    const [, name, isExpected] = /^([^/]+?)(\.expected)?\.json$/i.exec(relativePath) ?? [];
    if (name) (isExpected ? expected : inputs).push({ name, path, bytes });
    else others.add(relativePath.replace(/\/.*/s, ''));
  }
  return { inputs, expected, files: [...others].map((name) => join(location.folder, folder, name)) };
}

function decodeUtf8(bytes: Buffer): string {
  if (bytes.length > MAX_EXAMPLE_BYTES) throw new Error(`it is larger than ${formatSize(MAX_EXAMPLE_BYTES)}`);
  if (bytes.includes(0)) throw new Error('it holds a NUL byte, as UTF-16 does, and must be UTF-8');
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw new Error('it is not UTF-8 text');
  }
}

/** Throws an error whose message is a clause, such as "it is not UTF-8 text". */
export function parseExample({ bytes }: ExampleFile): unknown {
  const text = decodeUtf8(bytes);
  if (isNestedTooDeeply(text)) throw new Error(`it nests more than ${HARD_LIMITS.nesting} levels deep`);
  try {
    return parseExactly(text);
  } catch (error) {
    throw new Error(`it is not valid JSON: ${getErrorMessage(error)}`);
  }
}
