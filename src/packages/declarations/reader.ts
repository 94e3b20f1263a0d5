/** Reads a skill's dependency files and collects warnings. The files are untrusted, so their sizes are limited. */
import { createRequire } from 'node:module';
import { getErrorMessage } from '../../errors.ts';
import { parseJson } from '../../json.ts';
import { isMap } from '../../skill/manifest-parser.ts';
import { formatSize, KB, MB } from '../../units.ts';

export type Files = Pick<ReadonlyMap<string, { readonly bytes: Buffer }>, 'has' | 'get' | 'keys'>;
export type Table = Record<string, unknown>;

/** The limits for all files of one kind together. Lock files, and requirements with hashes, are long. */
const MAX_BYTES = {
  requirements: 1 * MB,
  'script header': 8 * MB,
  TOML: 256 * KB,
  'package.json': 256 * KB,
  lock: 8 * MB,
};
const MAX_WARNINGS = 20;

export const quote = (text: string): string => JSON.stringify(text.length > 80 ? `${text.slice(0, 80)}…` : text);

export class DeclarationReader {
  readonly files: Files;
  readonly warnings: string[] = [];
  readonly requiresPython = new Set<string>();
  readonly #remainingBytes = { ...MAX_BYTES };

  constructor(files: Files) {
    this.files = files;
  }

  warn(warning: string): undefined {
    const { length } = this.warnings;
    if (length <= MAX_WARNINGS)
      this.warnings.push(length < MAX_WARNINGS ? warning : 'More dependencies are left out than are listed here.');
  }

  /** Finds the file `name` in `dir`, ignoring the name's letter case. `dir` is empty or ends in a slash. */
  find(dir: string, name: string): string | undefined {
    if (this.files.has(dir + name)) return dir + name;
    const { length } = dir + name;
    return this.files
      .keys()
      .find((path) => path.length === length && path.startsWith(dir) && path.toLowerCase().endsWith(name));
  }

  readText(source: string, kind: keyof typeof MAX_BYTES, bytes = this.files.get(source)?.bytes): string | undefined {
    if (!bytes) return undefined;
    if (bytes.length > this.#remainingBytes[kind])
      return this.warn(`${source} is not read: a skill's ${kind} text may not pass ${formatSize(MAX_BYTES[kind])}.`);
    this.#remainingBytes[kind] -= bytes.length;
    if (bytes.includes(0))
      return this.warn(`${source} is not read: it holds zero bytes, as UTF-16 does. Save it as UTF-8.`);
    return new TextDecoder().decode(bytes);
  }

  parseToml(source: string, text: string | undefined): Table | undefined {
    if (text === undefined) return undefined;
    const { parse }: typeof import('smol-toml') = createRequire(import.meta.filename)('smol-toml');
    try {
      return parse(text, { integersAsBigInt: 'asNeeded' });
    } catch (error) {
      const [cause] = getErrorMessage(error).split('\n', 1);
      const { line } = Object(error);
      return this.warn(`${source} is not read: ${cause}${line ? ` (line ${line})` : ''}.`);
    }
  }

  readJson(path: string, kind: 'package.json' | 'lock'): Table | undefined {
    const text = this.readText(path, kind);
    if (text === undefined) return undefined;
    try {
      const value: unknown = parseJson(text);
      return isMap(value) ? value : this.warn(`${path} is not read: it does not hold a JSON object.`);
    } catch (error) {
      return this.warn(`${path} is not read: it is not valid JSON (${getErrorMessage(error).slice(0, 200)}).`);
    }
  }
}
