/**
 * Compiles code into isolates, and keeps V8's work for the next one.
 *
 * V8 trusts cached bytes, and compares only their source's length. So the bytes come from V8 alone, stay beside the very
 * text that they were made from, and never enter an isolate's reach. They are made as the text is compiled, before it
 * runs, with every function in them: bytes made afterwards would record which functions a call had used.
 */
import type IsolatedVM from 'isolated-vm';

type CachedData = IsolatedVM.ExternalCopy<ArrayBuffer>;
type Options = IsolatedVM.ScriptInfo;

export interface Code {
  /** What stack traces call it. */
  readonly filename: string;
  /** Its first line is a wrapper, and is not counted in line numbers. */
  readonly text: string;
}

/** A module shorter than this is compiled sooner than it is read from a cache. */
const MIN_CACHED_MODULE_LENGTH = 512;
/** Compiling every function at once holds the whole syntax tree, which a longer text would make a burden on the call. */
const MAX_EAGER_LENGTH = 2 * 2 ** 20;
/** The index of the 32-bit header field of cached data that holds the source's length, plus this flag for a module. */
const SOURCE_HASH_INDEX = 2;
const MODULE_FLAG = 2 ** 30;
/**
 * The header is private to V8, so modules are cached only on a version where its layout is verified. On any other,
 * test/isolate/code-cache.test.js fails: add the version here, and keep it if those tests then pass.
 */
const CACHES_MODULES = process.versions.v8.startsWith('13.6.');
/** Against reading a byte from the cache. Ordinary code is far cheaper, but not a text of nothing but tiny functions. */
const COMPILE_COST_FACTOR = 128;

/** V8 compiles a function when it is first called, which in a new isolate is during every call. This does it ahead. */
function compileEagerly<Value>({ text }: Code, compile: () => Value): Value {
  if (text.length > MAX_EAGER_LENGTH) return compile();
  // Not imported: it takes long to load, and a worker's first call does not need it.
  const { setFlagsFromString } = process.getBuiltinModule('node:v8');
  // Cached bytes are also valid only under the flags that they were made with.
  setFlagsFromString('--no-lazy');
  try {
    return compile();
  } finally {
    setFlagsFromString('--lazy');
  }
}

const toOrigin = ({ filename }: Code): Options => ({ filename, lineOffset: -1 });

function copyAndRelease(made: CachedData): ArrayBuffer {
  const bytes = made.copy();
  made.release();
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
  /** Code is known by its identity. It has no bytes until its second use, since most workers serve one call. */
  readonly #entries = new WeakMap<Code, { bytes: CachedData; size: number } | undefined>();

  constructor({ ExternalCopy }: typeof IsolatedVM) {
    this.#Copy = ExternalCopy;
  }

  /** The most work that the next compiling of this code may be, in bytes. */
  estimateCost(code: Code): number {
    const entry = this.#entries.get(code);
    return entry ? code.text.length + entry.size : code.text.length * COMPILE_COST_FACTOR;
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
   * isolated-vm makes cached bytes for a module, but never asks V8 to use them. It does for a script, and V8 then keeps
   * the code in the isolate's own table of compiled sources, where compiling the module finds it. The script never runs.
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

  /** A V8 that refuses the bytes parses the text as a script, and may fail to. That costs only time. */
  #tryScript(isolate: IsolatedVM.Isolate, code: Code): IsolatedVM.Script | undefined {
    try {
      return this.compileScript(isolate, code);
    } catch {
      return undefined;
    }
  }
}
