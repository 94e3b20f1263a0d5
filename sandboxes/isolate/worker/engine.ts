/** Gives the worker access to isolated-vm, and to the bundled runtime code that it loads into isolates. */
import type IsolatedVM from 'isolated-vm';
import type { Bundle } from '../../../src/backends/isolate/protocol.ts';
import { type Code, CodeCache } from './code-cache.ts';

declare const bundle: Bundle;

export const { ivm } = bundle.addon as { ivm: typeof IsolatedVM };
export const codeCache = new CodeCache(ivm);

export const { names: bundleNames, read: readBundle, load: loadBundle, fork } = bundle;

const bundles = new Map<string, Code>();

export function getBundleCode(name: string, wrap = (text: string) => text): Code {
  const code = bundles.get(name) ?? { filename: `sandbox:${name}`, text: wrap(readBundle(`${name}.js`)) };
  bundles.set(name, code);
  return code;
}

/** Runs a bundle whose value is a function, and returns a reference to that function. */
export function runBundle(
  isolate: IsolatedVM.Isolate,
  context: IsolatedVM.Context,
  name: string,
): IsolatedVM.Reference<(...args: unknown[]) => unknown> {
  return codeCache.compileScript(isolate, getBundleCode(name)).runSync(context, { reference: true });
}
