/** isolated-vm, and the runtime's own scripts. */
import type IsolatedVM from 'isolated-vm';
import type { Bundle } from '../../../src/backends/isolate/protocol.ts';
import { type Code, CodeCache } from './code-cache.ts';

declare const bundle: Bundle;

export const { ivm } = bundle.addon as { ivm: typeof IsolatedVM };
export const codeCache = new CodeCache(ivm);

export const { read: readBundle, load: loadBundle } = bundle;

const bundles = new Map<string, Code>();

export function getBundleCode(name: string, wrap = (text: string) => text): Code {
  const code = bundles.get(name) ?? { filename: `sandbox:${name}`, text: wrap(readBundle(`${name}.js`)) };
  bundles.set(name, code);
  return code;
}

/** Runs one of the runtime's bundles, each an expression, and gives a handle on the function that it returns. */
export function runBundle(
  isolate: IsolatedVM.Isolate,
  context: IsolatedVM.Context,
  name: string,
): IsolatedVM.Reference<(...args: unknown[]) => unknown> {
  return codeCache.compileScript(isolate, getBundleCode(name)).runSync(context, { reference: true });
}
