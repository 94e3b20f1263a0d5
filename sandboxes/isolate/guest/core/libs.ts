/** Loads the library modules in `lib/` on first use, as Node modules or as globals. */
import { GLOBALS, MODULES } from '../provided.ts';
import { callWorker } from './bridge.ts';
import { withTimersPaused } from './event-loop.ts';
import { notProvided, withStubs } from './stubs.ts';

type Exports = Record<string, unknown>;
type Factory = (...args: unknown[]) => void;

const libs = new Map<string, { exports: Exports }>();
/** Keyed by the name of a library module, or by the path of a CommonJS file. */
const factories = new Map<string, Factory>();

/** Called by the wrapper that the worker puts around each library module and CommonJS file. */
export function define(name: string, factory: Factory): void {
  factories.set(name, factory);
}

export function getFactory(name: string): Factory {
  const factory = factories.get(name);
  if (!factory) throw new SyntaxError('The file closes the function that it is wrapped in.');
  return factory;
}

export function registerLib(name: string, exports: Exports): void {
  libs.set(name, { exports });
}

const requireFromLib = (id: string) =>
  id.startsWith('lib:') ? requireLib(id.slice('lib:'.length)) : requireBuiltin(id);

function loadLib(name: string): { exports: Exports } {
  callWorker('compileLib', name);
  const module = { exports: {} };
  libs.set(name, module);
  try {
    getFactory(name)(module, module.exports, requireFromLib);
  } catch (error) {
    // Loading can fail if the call stack is nearly full, and the next attempt must not get a half-loaded module.
    libs.delete(name);
    throw error;
  }
  return module;
}

export const requireLib = (name: string): Exports => (libs.get(name) ?? withTimersPaused(() => loadLib(name))).exports;

/** Returns a Node module that provided.ts lists. The `node:` prefix is optional. */
export function requireBuiltin(id: string): unknown {
  // A bundled package appends a slash to ask for npm's copy of a module. It gets the isolate's version anyway.
  const module = id.replace(/^node:|\/$/g, '');
  if (!Object.hasOwn(MODULES, module)) throw notProvided(`The module '${module}'`);
  const [name = '', member = 'default'] = String(MODULES[module]).split('.');
  return withStubs(module, requireLib(name)[member]);
}

export function installGlobals(): void {
  for (const [libName, names] of Object.entries(GLOBALS)) {
    for (const name of names) {
      const set = (value: unknown) => {
        Object.defineProperty(globalThis, name, { value, writable: true, configurable: true });
        return value;
      };
      Object.defineProperty(globalThis, name, { get: () => set(requireLib(libName)[name]), set, configurable: true });
    }
  }
}
