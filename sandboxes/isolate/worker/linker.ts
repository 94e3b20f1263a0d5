/** Compiles and links a skill's files into one isolate. */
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

/** What a call loaded. All of it is in the worker, so it can be compiled again without a word to the host. */
interface LoadRecord {
  scripts: Set<Code>;
  /** The modules that were asked for, without those that they import. */
  roots: Set<string>;
}

/** No meter runs between calls, so what is compiled then may cost only this share of the call's memory, and no more than this. */
const PRECOMPILE_BUDGET = { share: 1 / 16, most: 16 * 2 ** 20 };

/** A worker serves one skill, so these last for its life. */
let wrappers: Wrappers;
const lastLoadRecords = new Map<string, LoadRecord>();

/** Only the runtime's own compile steps are wrapped in this, so a SyntaxError is V8's verdict on the skill's text. */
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
  /** Compiled ahead of the call, and not run. */
  readonly #precompiled = new Map<Code, IsolatedVM.Script>();
  readonly #importers = new Map<string, IsolatedVM.Module>();
  readonly #evaluations = new Map<string, Promise<unknown>>();
  readonly #modules = new Map<string | Code, IsolatedVM.Module>();
  readonly #ids = new Map<IsolatedVM.Module, string>();
  #sources!: Sources;
  /** What compiling may still cost. In a call, the host's limits take its place. */
  #compileBudget = 0;

  constructor(isolate: IsolatedVM.Isolate, context: IsolatedVM.Context) {
    this.#isolate = isolate;
    this.#context = context;
  }

  readonly services = {
    resolve: ({ specifier, from, by }: { specifier: string; from: string; by: LoadMethod }) => ({
      value: this.#sources.resolver.resolve(specifier, from, by),
    }),
    /** Says what a file is. If it is CommonJS, the guest has been handed its function. */
    open: (path: string) => ({ value: this.#open(path) }),
    /** `resolve` and `open` in one crossing. */
    require: ({ specifier, from }: { specifier: string; from: string }) => {
      const id = this.#sources.resolver.resolve(specifier, from, 'require');
      return { value: { id, format: id.startsWith('/') ? this.#open(id) : undefined } };
    },
    /** `open`, and for an ES module `evaluate`, in one crossing. */
    enter: (path: string) => {
      const format = this.#open(path);
      if (format === 'module') this.#evaluate(path);
      return { value: format };
    },
    evaluate: (id: string) => this.#evaluate(id),
    /** `require` cannot wait for the promise of an evaluation, and only `inspect` sees inside one at once. */
    hasThrown: (id: string) => ({ value: /^Promise \{\s+<rejected>/.test(inspect(this.#evaluations.get(id))) }),
    compileLib: (name: string) => this.#run(getLibCode(name)),
    json: (path: string) => ({ value: this.#sources.get(path).text }),
    absent: (id: string) => {
      const target = id.slice(STUB_PREFIX.length);
      return {
        value: { module: packageNameOf(target) ?? target.slice('node:'.length), names: wrappers.exportNames(target) },
      };
    },
    readsScriptPath: (path: string) => ({ value: findScriptPathRead(this.#sources.get(path).text) >= 0 }),
    originalColumn: ({ path, line, column }: { path: string; line: number; column: number }) => ({
      value: this.#sources.originalColumn(path, Number(line), Number(column)),
    }),
  };

  /** Comes before the call's first file is needed. */
  begin(sources: Sources, entry: string): void {
    this.#setSources(sources);
    this.#compileBudget = Number.POSITIVE_INFINITY;
    lastLoadRecords.set(entry, this.#loaded);
  }

  /** Compiles and links what the last call of this entry loaded, as far as the allowance goes. None of that code runs. */
  precompile(sources: Sources, entry: string): void {
    this.#setSources(sources);
    const { scripts = [], roots = [] } = lastLoadRecords.get(entry) ?? {};
    this.#compileBudget = Math.min(
      PRECOMPILE_BUDGET.most,
      PRECOMPILE_BUDGET.share * this.#isolate.getHeapStatisticsSync().heap_size_limit,
    );
    for (const code of scripts)
      if (this.#chargeBudget(code)) this.#precompiled.set(code, codeCache.compileScript(this.#isolate, code));
    for (const id of roots) this.#link(id);
  }

  #setSources(sources: Sources): void {
    this.#sources = sources;
    wrappers ??= new Wrappers(sources);
  }

  #chargeBudget(code: Code): boolean {
    const cost = codeCache.estimateCost(code);
    if (cost > this.#compileBudget) return false;
    this.#compileBudget -= cost;
    return true;
  }

  #compileModule(code: Code): IsolatedVM.Module {
    if (!this.#chargeBudget(code)) throw new Error('The rest is left for the call.');
    return codeCache.compileModule(this.#isolate, code);
  }

  #open(path: string): Format {
    const { format } = this.#sources.get(path);
    const code = format === 'commonjs' && wrappers.commonJs(path);
    if (code && !this.#loaded.scripts.has(code)) withSyntaxErrors(() => this.#run(code));
    return format;
  }

  /** The script only hands its function to the guest. */
  #run(code: Code): Record<never, never> {
    const script = this.#precompiled.get(code) ?? codeCache.compileScript(this.#isolate, code);
    this.#precompiled.delete(code);
    script.runSync(this.#context, { release: true });
    this.#loaded.scripts.add(code);
    return {};
  }

  #evaluate(id: string): Record<never, never> {
    const importer = this.#link(id);
    // A query or a data URL is made up by a call, and nothing that a call makes up may enter the next one's isolate.
    if (id.startsWith('node:') || this.#sources.resolver.has(id)) this.#loaded.roots.add(id);
    const evaluation = importer.evaluateSync({ promise: true });
    evaluation.catch((error) => this.failedImports.push({ id, error }));
    this.#evaluations.set(id, evaluation);
    return {};
  }

  #link(id: string): IsolatedVM.Module {
    const linked = this.#importers.get(id);
    if (linked) return linked;
    const importer = this.#compileModule(wrappers.importer(id));
    const find = (specifier: string, referrer: IsolatedVM.Module) => {
      if (referrer === importer) return this.#module(id);
      if (specifier === SELF) return referrer;
      const from = fileOf(String(this.#ids.get(referrer)));
      const target = this.#sources.resolver.resolve(specifier, from, 'import');
      return this.#module(
        target,
        target.startsWith('node:') ? wrappers.builtinFor(from, specifier, target) : undefined,
      );
    };
    const before = this.#modules.size;
    try {
      withSyntaxErrors(() => importer.instantiateSync(this.#context, find));
    } catch (error) {
      // isolated-vm leaves the modules of a failed link unfit for another. None of the new ones has run.
      for (const key of [...this.#modules.keys()].slice(before)) this.#modules.delete(key);
      throw error;
    }
    this.#importers.set(id, importer);
    return importer;
  }

  #module(id: string, given?: Code): IsolatedVM.Module {
    const key = given ?? (id.startsWith('node:') ? wrappers.module(id) : id);
    let module = this.#modules.get(key);
    if (!module) {
      module = this.#compileModule(given ?? wrappers.module(id));
      this.#modules.set(key, module);
      this.#ids.set(module, id);
    }
    return module;
  }
}

export type LoaderServices = Linker['services'];
