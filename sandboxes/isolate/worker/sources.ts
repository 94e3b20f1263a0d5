/**
 * Reads the skill's files from the host and converts them to JavaScript for V8, once for each worker. Conversions
 * preserve line numbers, so a stack trace needs a source map only for columns. The text is untrusted, so it is parsed
 * here, in the jail and under the call's limits, and never on the host.
 */
import { SourceMap } from 'node:module';
import { unescape as unescapeUrl } from 'node:querystring';
import { compileFunction } from 'node:vm';
import { receive, send } from './channel.ts';
import { loadBundle } from './engine.ts';
import { LoadError } from './load-error.ts';
import { DYNAMIC_IMPORT } from './module-ids.ts';
import { Resolver } from './resolver.ts';

export type Format = 'module' | 'commonjs' | 'json';
export interface Source {
  format: Format;
  text: string;
  /** Whether the file was an ES module that has been converted to CommonJS. */
  wasModule?: boolean;
  /** For TypeScript, the text before its types were stripped. */
  original?: string;
}

export const COMMONJS_PARAMETERS = ['exports', 'require', 'module', '__filename', '__dirname', DYNAMIC_IMPORT];
/** The code of the error for a TypeScript namespace that holds values. */
export const UNSUPPORTED_NAMESPACE = 'ERR_UNSUPPORTED_TYPESCRIPT_SYNTAX';

const COMMONJS_NAME = /\b(require\s*\(|require\.\w|__dirname\b|__filename\b|module\.exports\b)/;
const NAMESPACE = /^[ \t]*(?:export\s+)?namespace\s+(\w+)[\w.]*\s*\{/gm;

/** A separate bundle, which most plain JavaScript skills never load. */
const parsers = () => loadBundle('parsers.js') as typeof import('./parsers.ts');

function requestFile(path: string): string {
  send(JSON.stringify({ op: 'source', path }));
  return new TextDecoder().decode(receive().body);
}

/** As in Node, a file is CommonJS unless it fails to compile as CommonJS. */
function hasModuleSyntax(text: string): boolean {
  try {
    compileFunction(text, COMMONJS_PARAMETERS);
    return false;
  } catch {
    return true;
  }
}

/** JSON is wrapped in an ES module, because `require` cannot load a URL. */
function fromDataUrl(url: string): Source {
  const [, type = '', base64, data = ''] = /^data:([^;,]*)[^,]*?(;base64)?,([^#]*)/.exec(url) ?? [];
  const text = base64 ? Buffer.from(unescapeUrl(data), 'base64').toString() : unescapeUrl(data);
  if (/^(text|application)\/javascript$/.test(type)) return { format: 'module', text };
  if (type === 'application/json')
    return { format: 'module', text: `export default JSON.parse(${JSON.stringify(text)})` };
  throw new LoadError('syntax', 'ERR_UNKNOWN_MODULE_FORMAT', 'A data URL must hold JavaScript or JSON.');
}

function rewriteDynamicImports(source: Source): Source {
  if (source.format === 'json' || !/\bimport\s*(\(|\/[*/])/.test(source.text)) return source;
  return { ...source, text: parsers().renameDynamicImports(source.text, DYNAMIC_IMPORT) };
}

export class Sources {
  readonly resolver: Resolver;
  readonly #sources = new Map<string, Source>();
  readonly #names = new Map<string, string[]>();
  readonly #maps = new Map<string, SourceMap>();

  constructor(files: string[]) {
    this.resolver = new Resolver(files, requestFile);
  }

  get(path: string): Source {
    if (path.startsWith('data:')) return rewriteDynamicImports(fromDataUrl(path));
    let source = this.#sources.get(path);
    if (!source) {
      if (!this.resolver.has(path)) throw new LoadError('not-found', 'MODULE_NOT_FOUND', 'The skill has no such file.');
      source = rewriteDynamicImports(this.#convert(path, requestFile(path).replace(/^#!/, '//')));
      this.#sources.set(path, source);
    }
    return source;
  }

  /** Maps a column of the running code to the original file. The source map is created on first use. */
  originalColumn(path: string, line: number, column: number): number {
    const { original, wasModule = false } = this.get(path);
    if (original === undefined) return column;
    const map = this.#maps.get(path) ?? new SourceMap(parsers().createSourceMap(original, wasModule));
    this.#maps.set(path, map);
    const entry = map.findEntry(line - 1, column - 1);
    return 'originalColumn' in entry ? entry.originalColumn + 1 : column;
  }

  /** Returns the names that an ES module can import from a CommonJS or JSON file. */
  exportNames(path: string): string[] {
    const names =
      this.#names.get(path) ?? [...new Set(this.#findNames(path, new Set()))].filter((name) => name !== 'default');
    if (this.resolver.has(path)) this.#names.set(path, names);
    return names;
  }

  /** Re-exports can be circular. Partial results are not cached: they would reveal what a call imported first. */
  #findNames(path: string, visited: Set<string>): string[] {
    if (visited.has(path)) return [];
    visited.add(path);
    const { format, text } = this.get(path);
    if (format !== 'commonjs') return [];
    const { exports, reexports } = parsers().commonJsExports(text);
    const reexported = reexports.flatMap((specifier) => {
      try {
        const target = this.resolver.resolve(specifier, path, 'require');
        return target.startsWith('/') ? this.#findNames(target, visited) : [];
      } catch {
        // The `require` call reports this error, if it ever runs.
        return [];
      }
    });
    return [...exports, ...reexported];
  }

  #convert(path: string, original: string): Source {
    const extension = /\.([^./]+)$/.exec(path)?.[1]?.toLowerCase() ?? '';
    if (extension === 'json') return { format: 'json', text: original };
    if (extension === 'node') {
      const message = `${path} is a native addon, which the isolate cannot load.`;
      throw new LoadError('unsupported', 'ERR_DLOPEN_FAILED', message);
    }
    if (!/^[mc]?ts$/.test(extension)) return { format: this.#detectFormat(path, extension, original), text: original };

    const text = this.#transpile(path, original, false);
    const format = this.#detectFormat(path, extension, text);
    // TypeScript runners convert imports to `require`, so files written for them mix `import` with CommonJS variables.
    const mayMix = extension === 'cts' || (extension === 'ts' && this.resolver.packageType(path) !== 'module');
    if (format === 'module' && mayMix && (extension === 'cts' || COMMONJS_NAME.test(text))) {
      const converted = this.#transpile(path, original, true);
      if (!hasModuleSyntax(converted)) return { format: 'commonjs', text: converted, wasModule: true, original };
    }
    return { format, text, original };
  }

  #detectFormat(path: string, extension: string, text: string): Format {
    if (/^m[jt]s$/.test(extension)) return 'module';
    if (extension === 'cjs') return 'commonjs';
    if (extension !== 'cts' && this.resolver.packageType(path) === 'module') return 'module';
    return /\b(import|export|await)\b/.test(text) && hasModuleSyntax(text) ? 'module' : 'commonjs';
  }

  #transpile(path: string, text: string, toCommonJs: boolean): string {
    let stripped: string;
    try {
      stripped = parsers().stripTypes(text, toCommonJs);
    } catch (error) {
      const message = (error as Error).message.replace(/ \((\d+:\d+)\)$/, (_, place) => ` [${path}:${place}]`);
      throw new LoadError('syntax', '', message);
    }
    // Sucrase removes a whole namespace, as if it held only types. If its name is still in use, it also held values.
    for (const [, name] of text.matchAll(NAMESPACE)) {
      const isUsed = new RegExp(`^[^\\n/*'"]*\\b${name}\\.\\w`, 'm').test(stripped);
      const isDeclared = new RegExp(`\\b(class|function|var|let|const)\\s+${name}\\b`).test(stripped);
      if (!isUsed || isDeclared) continue;
      const message = `The namespace ${name} in ${path} holds values. Only namespaces of types are supported.`;
      throw new LoadError('syntax', UNSUPPORTED_NAMESPACE, message);
    }
    return stripped;
  }
}
