/** `require` and `import()` for the skill's own files. The worker resolves and compiles; the code runs here. */
import { service, toError } from './bridge.ts';
import { lastFormatted } from './errors.ts';
import { isEntry, isMain, mayBeMain, watchExports } from './form.ts';
import { builtin, takeDefined } from './units.ts';
import { absentModule, standIn } from './unprovided.ts';

interface Module {
  id: string;
  filename: string;
  path: string;
  exports: unknown;
  loaded: boolean;
  readonly parent: Module | null;
  children: Module[];
  paths: string[];
  require: (specifier: string) => unknown;
}

const cache: Record<string, Module | undefined> = Object.create(null);
const imports = new Map<number, { resolve: (namespace: unknown) => void; reject: (error: unknown) => void }>();
let lastImport = 0;
let entryModule: Module | undefined;

export const mainModule = (): object | undefined => (isMain() ? entryModule : undefined);

const directoryOf = (path: string) => path.slice(0, path.lastIndexOf('/'));
export const fileUrlOf = (path: string): string =>
  `file://${encodeURI(path.toWellFormed()).replace(/[?#]/g, encodeURIComponent).replaceAll('~', '%7E')}`;

function resolve(specifier: unknown, from: string, by: 'import' | 'require'): string {
  if (by === 'require' && (typeof specifier !== 'string' || specifier === '')) {
    const code = specifier === '' ? 'ERR_INVALID_ARG_VALUE' : 'ERR_INVALID_ARG_TYPE';
    throw toError({ name: 'TypeError', code, message: 'The "id" argument must be a string that is not empty.' });
  }
  return service('resolve', { specifier: String(specifier), from, by }).value;
}

export function createRequire(from: string): (specifier: string) => unknown {
  const require = (specifier: string) => load(resolve(specifier, from, 'require'), cache[from]);
  return Object.defineProperty(
    Object.assign(require, { cache, resolve: (specifier: string) => resolve(specifier, from, 'require') }),
    'main',
    { get: isEntry(from) ? mainModule : () => (mayBeMain() ? entryModule : undefined), enumerable: true },
  );
}

function parseJson(path: string): unknown {
  try {
    return JSON.parse(service('json', path).value);
  } catch (error) {
    const message = `${path}: ${(error as Error).message}`;
    throw toError({ name: 'SyntaxError', code: '', fault: 'syntax', message });
  }
}

/** The exports of a resolved path or `node:` name. */
export function load(path: string, parent?: Module): unknown {
  if (path.startsWith('node:')) return builtin(path);
  if (path.startsWith('absent:')) return absentModule(path);
  const cached = cache[path];
  if (cached) return cached.exports;
  const format = service('format', path).value;
  if (format === 'module') return requireModule(path);

  const require = createRequire(path);
  const module: Module = {
    id: isEntry(path) ? '.' : path,
    filename: path,
    path: directoryOf(path),
    exports: {},
    loaded: false,
    // `!module.parent` is one way to say "run only if main".
    get parent() {
      return isEntry(path) && isMain() ? null : (parent ?? ({} as Module));
    },
    children: [],
    paths: [],
    require,
  };
  cache[path] = module;
  if (isEntry(path)) entryModule = module;
  watchExports(path, () => module.exports);
  try {
    if (format === 'json') module.exports = parseJson(path);
    else {
      service('compileFile', path);
      const importFrom = (specifier: unknown) => dynamicImport(specifier, path);
      takeDefined().call(module.exports, module.exports, require, module, path, module.path, importFrom);
    }
  } catch (error) {
    delete cache[path];
    throw error;
  }
  module.loaded = true;
  parent?.children?.push(module);
  return module.exports;
}

type Settle = (outcome: unknown) => void;

/** Evaluates an ES module. `resolve` is called at once, unless the module awaits at its top level. */
function evaluate(path: string, resolve: Settle, reject: Settle, id = ++lastImport): void {
  imports.set(id, { resolve, reject });
  service('evaluate', { path, id });
}

/** The entry has the id 0, for which the worker can link ahead of time. */
export const evaluateEntry = (path: string, resolve: Settle, reject: Settle): void =>
  evaluate(path, resolve, reject, 0);

export function settleImport(id: number, how: 'resolve' | 'reject', value: unknown): void {
  const pending = imports.get(id);
  imports.delete(id);
  pending?.[how](value);
}

const marked = new WeakMap<object, object>();

/** As in Node, a default export comes with the mark by which compiled `import` statements know it. */
function asRequired(namespace: Record<string, unknown>): unknown {
  if ('module.exports' in namespace) return namespace['module.exports'];
  if (!('default' in namespace) || '__esModule' in namespace) return namespace;
  const exports = marked.get(namespace) ?? Object.create(null, { __esModule: { value: true } });
  if (!marked.has(namespace)) {
    for (const name of Object.keys(namespace))
      Object.defineProperty(exports, name, { get: () => namespace[name], enumerable: true });
  }
  marked.set(namespace, exports);
  return exports;
}

/** V8 runs a module once, so what it threw is kept for the next `require`. */
const failures = new Map<string, unknown>();

function requireModule(path: string): unknown {
  let result: { namespace: unknown } | undefined;
  const before = lastFormatted();
  evaluate(
    path,
    (namespace) => {
      result = { namespace };
    },
    () => {},
  );
  if (result) return asRequired(Object(result.namespace));
  if (lastFormatted() !== before && !failures.has(path)) failures.set(path, lastFormatted());
  if (failures.has(path)) throw failures.get(path);
  throw Object.assign(new Error(`${path} awaits at its top level, so it needs import() in place of require().`), {
    code: 'ERR_REQUIRE_ASYNC_MODULE',
  });
}

export async function dynamicImport(specifier: unknown, from: string): Promise<unknown> {
  // The importing module must have finished its own synchronous part.
  await undefined;
  return new Promise((done, fail) => evaluate(resolve(specifier, from, 'import'), done, fail));
}

export function fillMeta(meta: object, path: string, namespace: unknown): void {
  watchExports(path, () => namespace);
  Object.defineProperty(meta, 'main', { get: () => isEntry(path) && isMain(), enumerable: true, configurable: true });
  Object.assign(meta, {
    url: fileUrlOf(path),
    filename: path,
    dirname: directoryOf(path),
    resolve(specifier: string) {
      // A path need not exist, and need not be code.
      if (/^\.{0,2}\//.test(specifier)) return new URL(specifier, fileUrlOf(path)).href;
      const found = resolve(specifier, path, 'import');
      return found.startsWith('node:') ? found : fileUrlOf(found);
    },
  });
}

/** One named export of a Node module. What the isolate lacks can be imported, and fails by name when it is used. */
export function builtinExport(id: string, name: string): unknown {
  const exports = builtin(id) as Record<string, unknown>;
  return name in exports ? exports[name] : standIn(id.slice('node:'.length), name);
}
