/** Implements `require` for the skill's files. The worker resolves and compiles them, and their code runs here. */
import { parseJson } from '../../../../src/json.ts';
import { callWorker, toError } from './bridge.ts';
import { directoryOf, dynamicImport, requireModule } from './es-modules.ts';
import { isEntry, isMain, mayBeMain, trackExports } from './form.ts';
import { getFactory, requireBuiltin } from './libs.ts';
import { getModuleStub, notProvided } from './stubs.ts';

interface Module extends Pick<NodeJS.Module, 'id' | 'filename' | 'path' | 'paths' | 'loaded'> {
  exports: unknown;
  readonly parent: Module | null;
  children: Module[];
  require: (specifier: string) => unknown;
}
type Format = ReturnType<typeof callWorker<'open'>>['value'];

const cache: Record<string, Module | undefined> = Object.create(null);
/** Tools read this to see what can be required. Adding a loader throws, because it would never be called. */
const extensions = new Proxy(
  { '.js': undefined, '.json': undefined },
  {
    set() {
      throw notProvided('Adding to require.extensions');
    },
  },
);
let entryModule: Module | undefined;

export const mainModule = (): object | undefined => (isMain() ? entryModule : undefined);

function requireSpecifier(specifier: unknown): string {
  if (typeof specifier === 'string' && specifier !== '') return specifier;
  const code = specifier === '' ? 'ERR_INVALID_ARG_VALUE' : 'ERR_INVALID_ARG_TYPE';
  throw toError({ name: 'TypeError', code, message: 'The "id" argument must be a string that is not empty.' });
}

/** Returns the directories that are searched for a file's packages, nearest first. */
function nodeModulesPaths(path: string): string[] {
  const dirs: string[] = [];
  for (let dir = directoryOf(path); dir.startsWith('/skill'); dir = directoryOf(dir))
    if (!dir.endsWith('/node_modules')) dirs.push(`${dir}/node_modules`);
  return dirs;
}

function resolveFrom(specifier: string, [from = '', ...others]: string[]): string {
  // A "run only if main" guard may resolve `process.argv[1]`, which is `/dev/null` when the entry is not main.
  if (specifier === '/dev/null') return specifier;
  try {
    const id = callWorker('resolve', { specifier, from, method: 'require' }).value.replace(/^stub:/, '');
    return id.startsWith('node:') ? specifier : id;
  } catch (error) {
    if (others.length === 0) throw error;
    return resolveFrom(specifier, others);
  }
}

export function createRequire(from: string): (specifier: string) => unknown {
  const resolved = new Map<string, { id: string; format?: Format }>();
  function require(specifier: string): unknown {
    const found =
      resolved.get(specifier) ?? callWorker('require', { specifier: requireSpecifier(specifier), from }).value;
    resolved.set(specifier, found);
    return load(found.id, found.format, cache[from]);
  }
  const resolve = (specifier: string, options?: { paths?: string[] }) =>
    resolveFrom(requireSpecifier(specifier), options?.paths?.map((dir) => `${dir}/.js`) ?? [from]);
  resolve.paths = (specifier: string) => (specifier.startsWith('.') ? [directoryOf(from)] : nodeModulesPaths(from));
  return Object.defineProperty(Object.assign(require, { resolve, extensions, cache }), 'main', {
    get: isEntry(from) ? mainModule : () => (mayBeMain() ? entryModule : undefined),
    enumerable: true,
  });
}

function readJsonFile(path: string): unknown {
  try {
    return parseJson(callWorker('readJson', path).value);
  } catch (error) {
    const message = `${path}: ${(error as Error).message}`;
    throw toError({ name: 'SyntaxError', code: '', failure: 'syntax', message });
  }
}

/** Returns the exports of a resolved module id. `knownFormat` is set if the worker has already opened the file. */
export function load(id: string, knownFormat?: Format, parent?: Module): unknown {
  if (id.startsWith('node:')) return requireBuiltin(id);
  if (id.startsWith('stub:')) return getModuleStub(id);
  const cached = cache[id];
  if (cached) {
    if (parent?.children?.includes(cached) === false) parent.children.push(cached);
    return cached.exports;
  }
  const format = knownFormat ?? callWorker('open', id).value;
  return format === 'module' ? requireModule(id) : runModule(id, format, parent).exports;
}

function runModule(path: string, format: Format, parent: Module | undefined): Module {
  const require = createRequire(path);
  const module: Module = {
    id: isEntry(path) ? '.' : path,
    path: directoryOf(path),
    exports: {},
    filename: path,
    loaded: false,
    children: [],
    paths: nodeModulesPaths(path),
    // `!module.parent` is one way to say "run only if main".
    get parent() {
      return isEntry(path) && isMain() ? null : (parent ?? ({} as Module));
    },
    require,
  };
  cache[path] = module;
  if (isEntry(path)) entryModule = module;
  trackExports(path, () => module.exports);
  try {
    if (format === 'json') module.exports = readJsonFile(path);
    else {
      const importFrom = (specifier: unknown) => dynamicImport(specifier, path);
      getFactory(path).call(module.exports, module.exports, require, module, path, module.path, importFrom);
    }
  } catch (error) {
    delete cache[path];
    throw error;
  }
  module.loaded = true;
  parent?.children?.push(module);
  return module;
}
