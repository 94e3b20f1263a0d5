/** Compiles and links a skill's files into one isolate. */
import type IsolatedVM from 'isolated-vm';
import { packageOf } from './dispensable.ts';
import { compileScript, readBundle } from './engine.ts';
import { ABSENT, type By, LoadError } from './resolver.ts';
import { COMMONJS_PARAMETERS, IMPORT, type Sources } from './sources.ts';

const quote = JSON.stringify;
/** The specifier by which a module imports itself. */
const SELF = 'sandbox:self';
let nodeExports: Record<string, string[]> | undefined;

/** An ES module that offers the exports of something else by name. */
function facade(id: string, names: string[], pick: (name: string) => string, whole = 'all'): string {
  const lines = names.map((name, index) => `const $${index} = ${pick(name)}; export { $${index} as ${quote(name)} };`);
  return `\nconst all = __loader.load(${quote(id)}); export default ${whole}; ${lines.join(' ')}`;
}

/** Only the runtime's own compile steps are wrapped in this, so a SyntaxError is V8's verdict on the skill's text. */
function asLoadError<Value>(compile: () => Value): Value {
  try {
    return compile();
  } catch (error) {
    throw error instanceof SyntaxError ? new LoadError('syntax', '', error.message) : error;
  }
}

export class Linker {
  /** Set before the first of the skill's files is needed. */
  sources!: Sources;
  /** Imports that failed and have not been reported to the guest. */
  readonly failed: { id: number; error: unknown }[] = [];

  readonly #isolate: IsolatedVM.Isolate;
  readonly #context: IsolatedVM.Context;
  readonly #modules = new Map<string, IsolatedVM.Module>();
  readonly #paths = new Map<IsolatedVM.Module, string>();
  #entry: { path: string; importer: IsolatedVM.Module } | undefined;

  constructor(isolate: IsolatedVM.Isolate, context: IsolatedVM.Context) {
    this.#isolate = isolate;
    this.#context = context;
  }

  readonly services = {
    resolve: ({ specifier, from, by }: { specifier: string; from: string; by: By }) => ({
      value: this.sources.resolver.resolve(specifier, from, by),
    }),
    format: (path: string) => ({ value: this.sources.get(path).format }),
    /** Many files read their arguments. One that names the script's path among them is asking whether it is main. */
    readsScriptPath: (path: string) => ({
      value: /\bargv\s*(\?\.)?(\[\s*1\s*\]|\.?at\(1\))/.test(this.sources.get(path).text),
    }),
    absent: (id: string) => {
      const target = id.slice(ABSENT.length);
      return { value: { module: packageOf(target) ?? target.slice('node:'.length), names: this.#namesOf(target) } };
    },
    json: (path: string) => ({ value: this.sources.get(path).text }),
    compileUnit: (name: string) => {
      if (!/^[a-z_-]+$/.test(name)) throw new Error(`There is no built-in module '${name}'.`);
      return this.#define(`sandbox:lib/${name}`, ['module', 'exports', 'require'], () => readBundle(`lib/${name}.js`));
    },
    compileFile: (path: string) =>
      asLoadError(() => this.#define(path, COMMONJS_PARAMETERS, () => this.sources.get(path).text)),
    evaluate: ({ path, id }: { path: string; id: number }) => {
      this.#evaluate(id === 0 ? this.prepare(path) : this.#link(path, Number(id)), Number(id));
      return {};
    },
  };

  /** Links an entry ahead of its call. None of its code runs. */
  prepare(path: string): IsolatedVM.Module {
    if (this.#entry?.path !== path) this.#entry = { path, importer: this.#link(path, 0) };
    return this.#entry.importer;
  }

  hasLinked(entry: string): boolean {
    return this.#entry?.path === entry;
  }

  #define(filename: string, parameters: string[], read: () => string): Record<never, never> {
    const wrap = () => `__loader.define(function (${parameters}) {\n${read()}\n});`;
    compileScript(this.#isolate, filename, wrap).runSync(this.#context, { release: true });
    return {};
  }

  #evaluate(importer: IsolatedVM.Module, id: number): void {
    importer.evaluateSync({ promise: true }).catch((error) => this.failed.push({ id, error }));
  }

  /** A module that imports `path` and hands its namespace to the guest, so that no object has to cross. */
  #link(path: string, id: number): IsolatedVM.Module {
    const importer = this.#isolate.compileModuleSync(
      `import * as all from 'target'; __loader.settleImport(${id}, 'resolve', all);`,
    );
    asLoadError(() =>
      importer.instantiateSync(this.#context, (specifier, referrer) => {
        if (specifier === SELF) return referrer;
        const from = this.#paths.get(referrer);
        return this.#module(from ? this.sources.resolver.resolve(specifier, from, 'import') : path);
      }),
    );
    return importer;
  }

  #module(path: string): IsolatedVM.Module {
    let module = this.#modules.get(path);
    if (!module) {
      const isOwn = path.startsWith('/') && this.sources.get(path).format === 'module';
      const text = isOwn ? this.#ownText(path) : this.#facadeText(path);
      module = this.#isolate.compileModuleSync(text, { filename: isOwn ? path : 'sandbox:facade', lineOffset: -1 });
      this.#modules.set(path, module);
      this.#paths.set(module, path);
    }
    return module;
  }

  #ownText(path: string): string {
    const { text } = this.sources.get(path);
    // A "run only if main" guard uses one of these, and its answer depends on what the module has exported.
    const meta = /\b(import\s*\.\s*meta|argv)\b/.test(text)
      ? `import * as $self from '${SELF}'; __loader.fillMeta(import.meta, ${quote(path)}, $self);`
      : '';
    const dynamic = text.includes(IMPORT)
      ? `function ${IMPORT}(name) { return __loader.dynamicImport(name, ${quote(path)}); }`
      : '';
    return `${meta}${dynamic}\n${text}`;
  }

  #namesOf(path: string): string[] {
    nodeExports ??= JSON.parse(readBundle('node-exports.json'));
    return path.startsWith('node:') ? (nodeExports?.[path] ?? []) : this.sources.exportNames(path);
  }

  #facadeText(path: string): string {
    const names = this.#namesOf(path.replace(ABSENT, ''));
    if (path.startsWith('node:'))
      return facade(path, names, (name) => `__loader.builtinExport(${quote(path)}, ${quote(name)})`);
    const whole =
      path.startsWith('/') && this.sources.get(path).wasModule ? 'all?.__esModule ? all.default : all' : 'all';
    return facade(path, names, (name) => `all?.[${quote(name)}]`, whole);
  }
}

export type LoaderServices = Linker['services'];
