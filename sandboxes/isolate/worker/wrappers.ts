/**
 * Generates the code that V8 compiles for each module: either a file with a generated first line, or a facade, which is
 * an ES module that re-exports a CommonJS, JSON or built-in module. Results are memoized, because the code cache is
 * keyed by object identity.
 */
import { parseJson } from '../../../src/json.ts';
import type { Code } from './code-cache.ts';
import { getBundleCode, readBundle } from './engine.ts';
import { DYNAMIC_IMPORT, fileOf, STUB_PREFIX } from './module-ids.ts';
import { COMMONJS_PARAMETERS, type Sources } from './sources.ts';

const quote = JSON.stringify;
/** The specifier by which a module imports itself. */
export const SELF = 'sandbox:self';
/** Matches the end of a named or default `import`, up to the opening quote of its specifier. */
const NAMED_IMPORT = /(?:\}|\bimport\s+[\w$]+\s)\s*from\s*['"]$/;
let nodeExports: Record<string, string[]> | undefined;

const wrapInDefine = (name: string, parameters: string[], text: string) =>
  `__loader.define(${quote(name)}, function (${parameters}) {\n${text}\n});`;

export function getLibCode(name: string): Code {
  if (!/^[a-z_-]+$/.test(name)) throw new Error(`There is no built-in module '${name}'.`);
  return getBundleCode(`lib/${name}`, (text) => wrapInDefine(name, ['module', 'exports', 'require'], text));
}

function facade(id: string, names: string[], pick: (name: string) => string, defaultExport = 'all'): Code {
  const lines = names.map((name, index) => `const $${index} = ${pick(name)}; export { $${index} as ${quote(name)} };`);
  const text = `\nconst all = __loader.load(${quote(id)}); export default ${defaultExport}; ${lines.join(' ')}`;
  return { filename: 'sandbox:facade', text };
}

export class Wrappers {
  readonly #sources: Sources;
  readonly #cache = new Map<string, Code>();

  constructor(sources: Sources) {
    this.#sources = sources;
  }

  commonJs(path: string): Code {
    return this.#memoize(`require\0${path}`, () => ({
      filename: path,
      text: wrapInDefine(path, COMMONJS_PARAMETERS, this.#sources.get(path).text),
    }));
  }

  /** Returns a module that imports `id` and passes its namespace to the guest, so no object leaves the isolate. */
  importer(id: string): Code {
    const text = `\nimport * as all from 'target'; __loader.settleImport(${quote(id)}, 'resolve', all);`;
    return { filename: 'sandbox:importer', text };
  }

  module(id: string): Code {
    // Calls can invent any number of queries and data URLs, so those are not cached.
    return id === fileOf(id) && !id.startsWith('data:') ? this.#memoize(id, () => this.#module(id)) : this.#module(id);
  }

  /**
   * Reading an export such as `process.stdin` may load a large library module. So a file that uses only named imports
   * gets its own facade, with just the names that appear in its text.
   */
  builtinFor(from: string, specifier: string, id: string): Code {
    if (!this.#sources.resolver.has(from)) return this.module(id);
    return this.#memoize(`${id}\0${from}`, () => {
      const { text } = this.#sources.get(from);
      const uses = [...text.matchAll(new RegExp(`(?<=['"])(?:node:)?${id.slice('node:'.length)}['"]`, 'g'))];
      const isNamedImport = ({ index }: RegExpExecArray) =>
        NAMED_IMPORT.test(text.slice(Math.max(0, index - 200), index));
      if (!text.includes(specifier) || !uses.every(isNamedImport)) return this.module(id);
      const names = this.exportNames(id).filter((name) => text.includes(name));
      return this.#memoize(`${id}\0${names}`, () => this.#builtin(id, names));
    });
  }

  exportNames(id: string): string[] {
    if (!id.startsWith('node:')) return this.#sources.exportNames(id);
    nodeExports ??= parseJson(readBundle('node-exports.json'));
    const names = nodeExports?.[id];
    if (!names) throw new Error(`There is no built-in module '${id}'.`);
    return names;
  }

  #memoize(key: string, create: () => Code): Code {
    const code = this.#cache.get(key) ?? create();
    this.#cache.set(key, code);
    return code;
  }

  #builtin(id: string, names: string[]): Code {
    return facade(id, names, (name) => `__loader.builtinExport(${quote(id)}, ${quote(name)})`);
  }

  #module(id: string): Code {
    if (id.startsWith('node:')) return this.#builtin(id, this.exportNames(id));
    if (id.startsWith(STUB_PREFIX))
      return facade(id, this.exportNames(id.slice(STUB_PREFIX.length)), (name) => `all[${quote(name)}]`);
    const path = fileOf(id);
    const { format, text, wasModule } = this.#sources.get(path);
    if (format === 'module') return { filename: path.slice(0, 2048), text: `${modulePreamble(id, text)}\n${text}` };
    if (format === 'json') return facade(path, [], String);
    const names = [...new Set([...this.exportNames(path), 'module.exports'])];
    const pick = (name: string) => (name === 'module.exports' ? 'all' : `all?.[${quote(name)}]`);
    return facade(path, names, pick, wasModule ? 'all?.__esModule ? all.default : all' : 'all');
  }
}

function modulePreamble(id: string, text: string): string {
  // A "run only if main" guard reads one of these, and the answer depends on what the module has exported so far.
  const meta = /\b(import\s*\.\s*meta|argv)\b/.test(text)
    ? `import * as __loaderSelf from '${SELF}'; __loader.fillMeta(import.meta, ${quote(id)}, __loaderSelf);`
    : '';
  const dynamic = text.includes(DYNAMIC_IMPORT)
    ? `function ${DYNAMIC_IMPORT}(name) { return __loader.dynamicImport(name, ${quote(fileOf(id))}); }`
    : '';
  return meta + dynamic;
}
