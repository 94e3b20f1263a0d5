/** isolated-vm, and the runtime's own scripts. */
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { setFlagsFromString } from 'node:v8';
import type IsolatedVM from 'isolated-vm';

/** The host names the addon's binary, so the jail needs nothing else of its package. */
export const ivm: typeof IsolatedVM = createRequire(import.meta.filename)(String(process.argv[2])).ivm;

export const readBundle = (name: string): string => readFileSync(`${import.meta.dirname}/${name}`, 'utf8');

/** V8's code cache, by file name. Only V8 writes to it, and only before any of that code has run. */
const compiled = new Map<string, { text: string; cachedData?: IsolatedVM.ExternalCopy<ArrayBuffer> }>();

/** `read` is called once for each name. Its first line is a wrapper, and is not counted in line numbers. */
export function compileScript(isolate: IsolatedVM.Isolate, filename: string, read: () => string): IsolatedVM.Script {
  const { text, cachedData } = compiled.get(filename) ?? { text: read() };
  const options = { filename, lineOffset: -1, cachedData, produceCachedData: !cachedData };
  const script: IsolatedVM.Script & IsolatedVM.CachedDataResult = isolate.compileScriptSync(text, options);
  if (!cachedData) compiled.set(filename, { text, cachedData: script.cachedData });
  return script;
}

/** V8 compiles a function when it is first called, which in a new isolate is during every call. This does it ahead. */
export function eagerly<Value>(compile: () => Value): Value {
  setFlagsFromString('--no-lazy');
  try {
    return compile();
  } finally {
    setFlagsFromString('--lazy');
  }
}

/** Runs one of the runtime's bundles, each an expression, and gives a handle on the function that it returns. */
export function bootstrap(
  isolate: IsolatedVM.Isolate,
  context: IsolatedVM.Context,
  name: string,
): IsolatedVM.Reference<(...args: unknown[]) => unknown> {
  return compileScript(isolate, `sandbox:${name}`, () => readBundle(`${name}.js`)).runSync(context, {
    reference: true,
  });
}
