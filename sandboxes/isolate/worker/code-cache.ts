/**
 * Compiles code into isolates, and caches V8's bytecode for the next isolate.
 *
 * V8 trusts cached data, and checks only the length of its source. So the data comes only from V8, is stored with the
 * exact text that it was made from, and is never exposed to an isolate. It is created before the code runs, with every
 * function compiled: data created afterwards would reveal which functions a call had used.
 */
import type IsolatedVM from 'isolated-vm';

type CachedData = IsolatedVM.ExternalCopy<ArrayBuffer>;
type Options = IsolatedVM.ScriptInfo;

export interface Code {
  /** The name shown in stack traces. */
  readonly filename: string;
  /** The first line is a wrapper, and is not counted in line numbers. */
  readonly text: string;
}

/** A shorter module compiles faster than it loads from the cache. */
const MIN_CACHED_MODULE_LENGTH = 512;
/** Eager compilation holds the whole syntax tree in memory, which for a longer text would use up the call's limit. */
const MAX_EAGER_LENGTH = 2 * 2 ** 20;
/** The index of the 32-bit header field of cached data that holds the source's length, plus this flag for a module. */
const SOURCE_HASH_INDEX = 2;
const MODULE_FLAG = 2 ** 30;
/**
 * The header is private to V8, so modules are cached only on a version where its layout is verified. On any other,
 * test/isolate/code-cache.test.js fails: add the version here, and keep it if those tests then pass.
 */
const CACHES_MODULES = process.versions.v8.startsWith('13.6.');
/** The worst-case cost of compiling one character, relative to loading one byte of cached data. */
const COMPILE_COST_FACTOR = 128;

/** Compiles every function now. V8 normally waits for its first use, and so would compile it again in every call. */
function compileEagerly<Value>({ text }: Code, compile: () => Value): Value {
  if (text.length > MAX_EAGER_LENGTH) return compile();
  // Loaded on demand, because it is slow to load and a worker's first call does not need it.
  const { setFlagsFromString } = process.getBuiltinModule('node:v8');
  // Cached data is valid only under the flags that it was created with, so loading it also goes through here.
  setFlagsFromString('--no-lazy');
  try {
    return compile();
  } finally {
    setFlagsFromString('--lazy');
  }
}

const toOrigin = ({ filename }: Code): Options => ({ filename, lineOffset: -1 });

function copyAndRelease(cached: CachedData): ArrayBuffer {
  const bytes = cached.copy();
  cached.release();
  return bytes;
}

/** Clears the module flag in the header of a module's cached data, so that V8 accepts the data for a script. */
export function relabelAsScript(moduleData: ArrayBuffer, { text }: Code): ArrayBuffer {
  const header = new Uint32Array(moduleData, 0, SOURCE_HASH_INDEX + 1);
  if (header[SOURCE_HASH_INDEX] !== text.length + MODULE_FLAG)
    throw new Error(`The code cache of V8 ${process.versions.v8} does not have the expected header.`);
  header[SOURCE_HASH_INDEX] = text.length;
  return moduleData;
}

export class CodeCache {
  readonly #Copy: typeof IsolatedVM.ExternalCopy;
  /** Keyed by object identity. Data is created only on the second use, because most workers serve a single call. */
  readonly #entries = new WeakMap<Code, { bytes: CachedData; size: number } | undefined>();

  constructor({ ExternalCopy }: typeof IsolatedVM) {
    this.#Copy = ExternalCopy;
  }

  /** Returns an upper bound on the work of compiling this code next time, in bytes. */
  estimateCost(code: Code): number {
    const entry = this.#entries.get(code);
    return entry ? code.text.length + entry.size : code.text.length * COMPILE_COST_FACTOR;
  }

  /** Stores a script's data now, and not on its second use. */
  fill(isolate: IsolatedVM.Isolate, code: Code): void {
    this.#recordFirstUse(code);
    this.compileScript(isolate, code).release();
  }

  compileScript(isolate: IsolatedVM.Isolate, code: Code): IsolatedVM.Script {
    const compile = (options?: Options): IsolatedVM.Script & IsolatedVM.CachedDataResult =>
      isolate.compileScriptSync(code.text, { ...toOrigin(code), ...options });
    if (this.#recordFirstUse(code)) return compile();
    const cachedData = this.#entries.get(code)?.bytes;
    const script = compileEagerly(code, () => compile({ cachedData, produceCachedData: !cachedData }));
    if (!cachedData && script.cachedData) this.#store(code, copyAndRelease(script.cachedData));
    return script;
  }

  /**
   * isolated-vm creates cached data for a module, but passes cached data to V8 only for a script. So the data is loaded
   * as a script, which never runs. That puts the bytecode in the isolate's compilation cache, where compiling the
   * module then finds it. Repeated calls of a skill that imports large ES modules take up to half the CPU time.
   */
  compileModule(isolate: IsolatedVM.Isolate, code: Code): IsolatedVM.Module {
    const compile = (options?: Options): IsolatedVM.Module & IsolatedVM.CachedDataResult =>
      isolate.compileModuleSync(code.text, { ...toOrigin(code), ...options });
    if (this.#recordFirstUse(code)) return compile();
    if (code.text.length < MIN_CACHED_MODULE_LENGTH) return compileEagerly(code, compile);
    if (!CACHES_MODULES) return compile();
    if (!this.#entries.get(code)) {
      const module = compileEagerly(code, () => compile({ produceCachedData: true }));
      if (module.cachedData) this.#store(code, relabelAsScript(copyAndRelease(module.cachedData), code));
      return module;
    }
    const script = this.#tryScript(isolate, code);
    const module = compile();
    script?.release();
    return module;
  }

  #recordFirstUse(code: Code): boolean {
    if (this.#entries.has(code)) return false;
    this.#entries.set(code, undefined);
    return true;
  }

  #store(code: Code, bytes: ArrayBuffer): void {
    this.#entries.set(code, { size: bytes.byteLength, bytes: new this.#Copy(bytes) });
  }

  /** If V8 rejects the data, it parses the module's text as a script, which may throw. That only costs time. */
  #tryScript(isolate: IsolatedVM.Isolate, code: Code): IsolatedVM.Script | undefined {
    try {
      return this.compileScript(isolate, code);
    } catch {
      return undefined;
    }
  }
}
