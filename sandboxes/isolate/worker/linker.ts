/** Compiles and links a skill's modules into one isolate, and serves the guest's module loader. */
import { inspect } from 'node:util';
import type IsolatedVM from 'isolated-vm';
import { findScriptPathRead } from '../../main-guard.ts';
import type { Code } from './code-cache.ts';
import { codeCache } from './engine.ts';
import { packageNameOf } from './import-stubs.ts';
import { LoadError, type LoadMethod } from './load-error.ts';
import { fileOf, STUB_PREFIX } from './module-ids.ts';
import type { Format, Sources } from './sources.ts';
import { getLibCode, SELF, Wrappers } from './wrappers.ts';

/** The code that a call loaded. The worker has all of it, so it can be precompiled without asking the host. */
interface LoadRecord {
  scripts: Set<Code>;
  /** The ES modules that were requested directly, without their imports. */
  roots: Set<string>;
}

/** No limits apply between calls, so precompiling may cost only this share of the memory limit, up to a maximum. */
const PRECOMPILE_BUDGET = { share: 1 / 16, maxBytes: 16 * 2 ** 20 };

/** What the calls of one skill have in common. */
interface SkillState {
  wrappers: Wrappers;
  lastLoadRecords: Map<string, LoadRecord>;
}

const skillStates = new WeakMap<Sources, SkillState>();

/** Converts a SyntaxError to a `LoadError`. No skill code runs inside, so the error can only come from V8's parser. */
function withSyntaxErrors<Value>(compile: () => Value): Value {
  try {
    return compile();
  } catch (error) {
    throw error instanceof SyntaxError ? new LoadError('syntax', '', error.message) : error;
  }
}

export class Linker {
  /** Imports that failed and have not been reported to the guest. */
  readonly failedImports: { id: string; error: unknown }[] = [];

  readonly #isolate: IsolatedVM.Isolate;
  readonly #context: IsolatedVM.Context;
  readonly #loaded: LoadRecord = { scripts: new Set(), roots: new Set() };
  /** Scripts that were compiled before the call, and have not run yet. */
  readonly #precompiled = new Map<Code, IsolatedVM.Script>();
  readonly #importers = new Map<string, IsolatedVM.Module>();
  readonly #evaluations = new Map<string, Promise<unknown>>();
  readonly #modules = new Map<string | Code, IsolatedVM.Module>();
  readonly #ids = new Map<IsolatedVM.Module, string>();
  #sources!: Sources;
  #skill!: SkillState;
  /** The remaining budget for precompiling. It is infinite during a call, when the host enforces the limits. */
  #compileBudget = 0;

  constructor(isolate: IsolatedVM.Isolate, context: IsolatedVM.Context) {
    this.#isolate = isolate;
    this.#context = context;
  }

  readonly services = {
    resolve: ({ specifier, from, method }: { specifier: string; from: string; method: LoadMethod }) => ({
      value: this.#sources.resolver.resolve(specifier, from, method),
    }),
    /** Returns a file's format. For CommonJS, it also compiles the file and registers its function in the guest. */
    open: (path: string) => ({ value: this.#open(path) }),
    /** Combines `resolve` and `open`, to save a round trip. */
    require: ({ specifier, from }: { specifier: string; from: string }) => {
      const id = this.#sources.resolver.resolve(specifier, from, 'require');
      return { value: { id, format: id.startsWith('/') ? this.#open(id) : undefined } };
    },
    /** Combines `open` and, for an ES module, `evaluate`, to save a round trip. */
    openEntry: (path: string) => {
      const format = this.#open(path);
      if (format === 'module') this.#evaluate(path);
      return { value: format };
    },
    evaluate: (id: string) => this.#evaluate(id),
    /** `require` cannot await an evaluation, and only `inspect` can read a promise's state synchronously. */
    hasThrown: (id: string) => ({ value: /^Promise \{\s+<rejected>/.test(inspect(this.#evaluations.get(id))) }),
    compileLib: (name: string) => this.#run(getLibCode(name)),
    readJson: (path: string) => ({ value: this.#sources.get(path).text }),
    describeStub: (id: string) => {
      const target = id.slice(STUB_PREFIX.length);
      const module = packageNameOf(target) ?? target.slice('node:'.length);
      return { value: { module, names: this.#skill.wrappers.exportNames(target) } };
    },
    readsScriptPath: (path: string) => ({ value: findScriptPathRead(this.#sources.get(path).text) >= 0 }),
    originalColumn: ({ path, line, column }: { path: string; line: number; column: number }) => ({
      value: this.#sources.originalColumn(path, Number(line), Number(column)),
    }),
  };

  /** Must be called before the call loads its first file. */
  begin(sources: Sources, entry: string): void {
    this.#setSources(sources);
    this.#compileBudget = Number.POSITIVE_INFINITY;
    this.#skill.lastLoadRecords.set(entry, this.#loaded);
  }

  /** Compiles and links, without running, what the last call of this entry loaded, until the budget is used up. */
  precompile(sources: Sources, entry: string): void {
    this.#setSources(sources);
    const { scripts = [], roots = [] } = this.#skill.lastLoadRecords.get(entry) ?? {};
    const memoryLimit = this.#isolate.getHeapStatisticsSync().heap_size_limit;
    this.#compileBudget = Math.min(PRECOMPILE_BUDGET.maxBytes, PRECOMPILE_BUDGET.share * memoryLimit);
    for (const code of scripts)
      if (this.#chargeBudget(code)) this.#precompiled.set(code, codeCache.compileScript(this.#isolate, code));
    for (const id of roots) this.#link(id);
  }

  #setSources(sources: Sources): void {
    this.#sources = sources;
    this.#skill = skillStates.get(sources) ?? { wrappers: new Wrappers(sources), lastLoadRecords: new Map() };
    skillStates.set(sources, this.#skill);
  }

  #chargeBudget(code: Code): boolean {
    const cost = codeCache.estimateCost(code);
    if (cost > this.#compileBudget) return false;
    this.#compileBudget -= cost;
    return true;
  }

  #compileModule(code: Code): IsolatedVM.Module {
    if (!this.#chargeBudget(code)) throw new Error('The budget for precompiling is used up.');
    return codeCache.compileModule(this.#isolate, code);
  }

  #open(path: string): Format {
    const { format } = this.#sources.get(path);
    const code = format === 'commonjs' && this.#skill.wrappers.commonJs(path);
    if (code && !this.#loaded.scripts.has(code)) withSyntaxErrors(() => this.#run(code));
    return format;
  }

  /** Runs a wrapped script, which only registers its function in the guest. */
  #run(code: Code): void {
    const script = this.#precompiled.get(code) ?? codeCache.compileScript(this.#isolate, code);
    this.#precompiled.delete(code);
    script.runSync(this.#context, { release: true });
    this.#loaded.scripts.add(code);
  }

  #evaluate(id: string): void {
    const importer = this.#link(id);
    // A call chooses its queries and data URLs, and nothing that one call chooses may reach the next call's isolate.
    if (id.startsWith('node:') || this.#sources.resolver.has(id)) this.#loaded.roots.add(id);
    const evaluation = importer.evaluateSync({ promise: true });
    evaluation.catch((error) => this.failedImports.push({ id, error }));
    this.#evaluations.set(id, evaluation);
  }

  #link(id: string): IsolatedVM.Module {
    const linked = this.#importers.get(id);
    if (linked) return linked;
    const importer = this.#compileModule(this.#skill.wrappers.importer(id));
    const find = (specifier: string, referrer: IsolatedVM.Module) => {
      if (referrer === importer) return this.#getModule(id);
      if (specifier === SELF) return referrer;
      const from = fileOf(String(this.#ids.get(referrer)));
      const target = this.#sources.resolver.resolve(specifier, from, 'import');
      const facade = target.startsWith('node:') ? this.#skill.wrappers.builtinFor(from, specifier, target) : undefined;
      return this.#getModule(target, facade);
    };
    const before = this.#modules.size;
    try {
      withSyntaxErrors(() => importer.instantiateSync(this.#context, find));
    } catch (error) {
      // isolated-vm cannot reuse the modules of a failed link. None of the new ones has run, so they can be dropped.
      for (const key of [...this.#modules.keys()].slice(before)) this.#modules.delete(key);
      throw error;
    }
    this.#importers.set(id, importer);
    return importer;
  }

  #getModule(id: string, facade?: Code): IsolatedVM.Module {
    const key = facade ?? (id.startsWith('node:') ? this.#skill.wrappers.module(id) : id);
    let module = this.#modules.get(key);
    if (!module) {
      module = this.#compileModule(facade ?? this.#skill.wrappers.module(id));
      this.#modules.set(key, module);
      this.#ids.set(module, id);
    }
    return module;
  }
}

export type LoaderServices = Linker['services'];
