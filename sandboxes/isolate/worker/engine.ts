/** isolated-vm, and the runtime's own scripts. */
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import type IsolatedVM from 'isolated-vm';
import { type Code, CodeCache } from './code-cache.ts';

/** The host names the addon's binary, so the jail needs nothing else of its package. */
export const ivm: typeof IsolatedVM = createRequire(import.meta.filename)(String(process.argv[2])).ivm;
export const codeCache = new CodeCache(ivm);

export const readBundle = (name: string): string => readFileSync(`${import.meta.dirname}/${name}`, 'utf8');

const bundles = new Map<string, Code>();

export function bundleCode(name: string, wrap = (text: string) => text): Code {
  const code = bundles.get(name) ?? { filename: `sandbox:${name}`, text: wrap(readBundle(`${name}.js`)) };
  bundles.set(name, code);
  return code;
}

/** Runs one of the runtime's bundles, each an expression, and gives a handle on the function that it returns. */
export function bootstrap(
  isolate: IsolatedVM.Isolate,
  context: IsolatedVM.Context,
  name: string,
): IsolatedVM.Reference<(...args: unknown[]) => unknown> {
  return codeCache.script(isolate, bundleCode(name)).runSync(context, { reference: true });
}
