/** One pass over a skill's dependency files. They are hostile and are parsed on the host, so every cost has a bound. */

import { createRequire } from 'node:module';
import { messageOf } from '../../errors.ts';
import { parseJson } from '../../json.ts';
import { formatSize, KB, MB } from '../../units.ts';
import { isMap } from '../manifest-parser.ts';
import type { Snapshot } from '../snapshot.ts';

export type Table = Record<string, unknown>;

/** Of one file, and of all files of its kind together. Requirements with hashes, and lock files, are long. */
const MOST_BYTES = {
  requirements: 1 * MB,
  'script header': 8 * MB,
  TOML: 256 * KB,
  'package.json': 256 * KB,
  lock: 8 * MB,
};
const MOST_WARNINGS = 20;

export const quoted = (text: string): string => JSON.stringify(text.length > 80 ? `${text.slice(0, 80)}…` : text);

export class Reading {
  readonly files: Snapshot['files'];
  readonly warnings: string[] = [];
  readonly #left = { ...MOST_BYTES };

  constructor(files: Snapshot['files']) {
    this.files = files;
  }

  warn(warning: string): undefined {
    const { length } = this.warnings;
    if (length <= MOST_WARNINGS)
      this.warnings.push(length < MOST_WARNINGS ? warning : 'More dependencies are left out than are listed here.');
  }

  /** The path of the file `name` in `folder`, which is empty or ends in a slash, in any letter case. */
  find(folder: string, name: string): string | undefined {
    if (this.files.has(folder + name)) return folder + name;
    const { length } = folder + name;
    return this.files
      .keys()
      .find((path) => path.length === length && path.startsWith(folder) && path.toLowerCase().endsWith(name));
  }

  text(where: string, kind: keyof typeof MOST_BYTES, bytes = this.files.get(where)?.bytes): string | undefined {
    if (!bytes) return undefined;
    if (bytes.length > this.#left[kind])
      return this.warn(`${where} is not read: a skill's ${kind} text may not pass ${formatSize(MOST_BYTES[kind])}.`);
    this.#left[kind] -= bytes.length;
    if (bytes.includes(0))
      return this.warn(`${where} is not read: it holds zero bytes, as UTF-16 does. Save it as UTF-8.`);
    return new TextDecoder().decode(bytes);
  }

  toml(where: string, text: string | undefined): Table | undefined {
    if (text === undefined) return undefined;
    const { parse }: typeof import('smol-toml') = createRequire(import.meta.filename)('smol-toml');
    try {
      return parse(text, { integersAsBigInt: 'asNeeded' });
    } catch (error) {
      const [cause] = messageOf(error).split('\n', 1);
      const { line } = Object(error);
      return this.warn(`${where} is not read: ${cause}${line ? ` (line ${line})` : ''}.`);
    }
  }

  json(path: string, kind: 'package.json' | 'lock'): Table | undefined {
    const text = this.text(path, kind);
    if (text === undefined) return undefined;
    try {
      const value: unknown = parseJson(text);
      return isMap(value) ? value : this.warn(`${path} is not read: it does not hold a JSON object.`);
    } catch (error) {
      return this.warn(`${path} is not read: it is not valid JSON (${messageOf(error).slice(0, 200)}).`);
    }
  }
}
