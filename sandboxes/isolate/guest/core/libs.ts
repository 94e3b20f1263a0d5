/** Loads the units of `lib/` on first use, as Node modules or as globals. */
import { GLOBALS, MODULES } from '../provided.ts';
import { service } from './bridge.ts';
import { withTimersPaused } from './event-loop.ts';
import { notProvided, withStubs } from './stubs.ts';

type Exports = Record<string, unknown>;
type Factory = (...args: unknown[]) => void;

const libs = new Map<string, { exports: Exports }>();
/** By the name of a unit, or the path of a CommonJS file. */
const factories = new Map<string, Factory>();

/** The worker compiles a script that hands its one function to this. */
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
  id.startsWith('unit:') ? requireLib(id.slice('unit:'.length)) : requireBuiltin(id);

function loadLib(name: string): { exports: Exports } {
  service('compileLib', name);
  const module = { exports: {} };
  libs.set(name, module);
  try {
    getFactory(name)(module, module.exports, requireFromLib);
  } catch (error) {
    // The first use may come with the stack nearly full, and the next must not get half a unit.
    libs.delete(name);
    throw error;
  }
  return module;
}

export const requireLib = (name: string): Exports => (libs.get(name) ?? withTimersPaused(() => loadLib(name))).exports;

/** A module that `provided.ts` lists, with or without its `node:` prefix. */
export function requireBuiltin(id: string): unknown {
  // A bundled package adds a slash to ask for npm's copy of a module. It gets ours all the same.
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
