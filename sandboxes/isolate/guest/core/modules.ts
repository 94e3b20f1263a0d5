/** `require` and `import()` for the skill's own files. The worker resolves and compiles; the code runs here. */
import { faults, service } from './bridge.ts';
import { lastFormatted } from './errors.ts';
import { builtin, takeDefined } from './units.ts';

interface Module {
  id: string;
  filename: string;
  path: string;
  exports: unknown;
  loaded: boolean;
  parent: Module | null | undefined;
  children: Module[];
  paths: string[];
  require: (specifier: string) => unknown;
}

const cache: Record<string, Module | undefined> = Object.create(null);
const imports = new Map<number, { resolve: (namespace: unknown) => void; reject: (error: unknown) => void }>();
let lastImport = 0;
let mainPath: string | undefined;

/** Names the file for which `require.main === module` and `import.meta.main` hold. */
export function setMain(path: string): void {
  mainPath = path;
}

export const mainModule = (): object | undefined => (mainPath === undefined ? undefined : cache[mainPath]);

const directoryOf = (path: string) => path.slice(0, path.lastIndexOf('/'));
export const fileUrlOf = (path: string): string =>
  `file://${encodeURI(path.toWellFormed()).replace(/[?#]/g, encodeURIComponent).replaceAll('~', '%7E')}`;
const resolve = (specifier: unknown, from: string, by: 'import' | 'require') =>
  service('resolve', { specifier: String(specifier), from, by }).value;

export function createRequire(from: string): (specifier: string) => unknown {
  const require = (specifier: string) => load(resolve(specifier, from, 'require'), cache[from]);
  return Object.defineProperty(
    Object.assign(require, { cache, resolve: (specifier: string) => resolve(specifier, from, 'require') }),
    'main',
    { get: mainModule, enumerable: true },
  );
}

/** The exports of a resolved path or `node:` name. */
export function load(path: string, parent?: Module): unknown {
  if (path.startsWith('node:')) return builtin(path);
  const cached = cache[path];
  if (cached) return cached.exports;
  const format = service('format', path).value;
  if (format === 'module') return requireModule(path);

  const require = createRequire(path);
  const module: Module = {
    id: path === mainPath ? '.' : path,
    filename: path,
    path: directoryOf(path),
    exports: {},
    loaded: false,
    // `!module.parent` is one way to say "run only if main".
    parent: path === mainPath ? null : (parent ?? ({} as Module)),
    children: [],
    paths: [],
    require,
  };
  cache[path] = module;
  try {
    if (format === 'json') module.exports = JSON.parse(service('json', path).value);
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

/** Evaluates an ES module. `resolve` is called at once, unless the module awaits at its top level. */
export function evaluate(path: string, resolve: (namespace: unknown) => void, reject?: (error: unknown) => void): void {
  // The entry has the id 0, for which the worker can link ahead of time, and its failure is an uncaught error.
  const id = reject ? ++lastImport : 0;
  imports.set(id, { resolve, reject: reject ?? (() => {}) });
  service('evaluate', { path, id });
}

export function settleImport(id: number, how: 'resolve' | 'reject', value: unknown): void {
  const pending = imports.get(id);
  imports.delete(id);
  pending?.[how](value);
}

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
  if (result) return result.namespace;
  if (lastFormatted() !== before) throw lastFormatted();
  throw Object.assign(new Error(`${path} awaits at its top level, so it needs import() in place of require().`), {
    code: 'ERR_REQUIRE_ASYNC_MODULE',
  });
}

export async function dynamicImport(specifier: unknown, from: string): Promise<unknown> {
  // The importing module must have finished its own synchronous part.
  await undefined;
  return new Promise((done, fail) => evaluate(resolve(specifier, from, 'import'), done, fail));
}

export function fillMeta(meta: object, path: string): void {
  Object.assign(meta, {
    url: fileUrlOf(path),
    filename: path,
    dirname: directoryOf(path),
    main: path === mainPath,
    resolve(specifier: string) {
      const found = resolve(specifier, path, 'import');
      return found.startsWith('node:') ? found : fileUrlOf(found);
    },
  });
}

/** One named export of a Node module. What the isolate lacks can be imported, and fails by name when it is called. */
export function builtinExport(id: string, name: string): unknown {
  const exports = builtin(id) as Record<string, unknown>;
  if (name in exports) return exports[name];
  return function unprovided() {
    throw notProvided(`${id.slice('node:'.length)}.${name}`);
  };
}

export function notProvided(what: string): Error {
  const error = Object.assign(new Error(`${what} is not provided in the isolate.`), { code: 'ERR_NOT_PROVIDED' });
  faults.set(error, 'unprovided');
  return error;
}
