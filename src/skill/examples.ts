/** Lists and parses the files in a skill's `examples/` folder, which `sandbox test` and the review run. */
import { join } from 'node:path';
import { getErrorMessage } from '../errors.ts';
import { HARD_LIMITS } from '../hard-limits.ts';
import { parseExactly } from '../json.ts';
import { isNestedTooDeeply } from '../json-depth.ts';
import { formatSize, MB } from '../units.ts';
import type { Skill } from './skill.ts';

export interface ExampleFile {
  /** The file name without `.json` or `.expected.json`, which pairs an input with its expected result. */
  name: string;
  path: string;
  bytes: Buffer;
}

export interface Examples {
  inputs: ExampleFile[];
  expected: ExampleFile[];
  /** Absolute paths of the other files and folders, which are copied into the working directory. */
  files: string[];
}

/** Parsing is synchronous, so a larger file would block the event loop for too long. */
const MAX_EXAMPLE_BYTES = 4 * MB;

export function listExamples({ snapshot, location }: Skill): Examples {
  if (location.folder === undefined) return { inputs: [], expected: [], files: [] };
  const dir = `${location.home ?? ''}examples/`;
  const [inputs, expected]: [ExampleFile[], ExampleFile[]] = [[], []];
  const others = new Set<string>();
  for (const [path, { bytes }] of snapshot.files) {
    if (!path.startsWith(dir)) continue;
    const relativePath = path.slice(dir.length);
    const [, name, isExpected] = /^([^/]+?)(\.expected)?\.json$/i.exec(relativePath) ?? [];
    if (name) (isExpected ? expected : inputs).push({ name, path, bytes });
    else others.add(relativePath.replace(/\/.*/s, ''));
  }
  return { inputs, expected, files: [...others].map((name) => join(location.folder, dir, name)) };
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

/** Throws an Error whose message completes a sentence about the file, such as "it is not UTF-8 text". */
export function parseExample({ bytes }: ExampleFile): unknown {
  const text = decodeUtf8(bytes);
  if (isNestedTooDeeply(text)) throw new Error(`it nests more than ${HARD_LIMITS.nesting} levels deep`);
  try {
    return parseExactly(text);
  } catch (error) {
    throw new Error(`it is not valid JSON: ${getErrorMessage(error)}`);
  }
}
