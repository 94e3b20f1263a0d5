/** Loads the units of `lib/` on first use, as Node modules or as globals. */
import { GLOBALS, MODULES } from '../provided.ts';
import { service } from './bridge.ts';
import { withTimersPaused } from './loop.ts';
import { notProvided, withStandIns } from './unprovided.ts';

type Exports = Record<string, unknown>;
type Factory = (...args: unknown[]) => void;

const units = new Map<string, { exports: Exports }>();
/** By the name of a unit, or the path of a CommonJS file. */
const defined = new Map<string, Factory>();

/** The worker compiles a script that hands its one function to this. */
export function define(name: string, factory: Factory): void {
  defined.set(name, factory);
}

export function definedAs(name: string): Factory {
  const factory = defined.get(name);
  if (!factory) throw new SyntaxError('The file closes the function that it is wrapped in.');
  return factory;
}

export function provideUnit(name: string, exports: Exports): void {
  units.set(name, { exports });
}

const requireInUnit = (id: string) => (id.startsWith('unit:') ? unit(id.slice('unit:'.length)) : builtin(id));

function loadUnit(name: string): { exports: Exports } {
  service('compileUnit', name);
  const module = { exports: {} };
  units.set(name, module);
  try {
    definedAs(name)(module, module.exports, requireInUnit);
  } catch (error) {
    // The first use may come with the stack nearly full, and the next must not get half a unit.
    units.delete(name);
    throw error;
  }
  return module;
}

export const unit = (name: string): Exports => (units.get(name) ?? withTimersPaused(() => loadUnit(name))).exports;

/** A module that `provided.ts` lists, with or without its `node:` prefix. */
export function builtin(id: string): unknown {
  // A bundled package adds a slash to ask for npm's copy of a module. It gets ours all the same.
  const module = id.replace(/^node:|\/$/g, '');
  if (!Object.hasOwn(MODULES, module)) throw notProvided(`The module '${module}'`);
  const [name = '', member = 'default'] = String(MODULES[module]).split('.');
  return withStandIns(module, unit(name)[member]);
}

export function installGlobals(): void {
  for (const [unitName, names] of Object.entries(GLOBALS)) {
    for (const name of names) {
      const set = (value: unknown) => {
        Object.defineProperty(globalThis, name, { value, writable: true, configurable: true });
        return value;
      };
      Object.defineProperty(globalThis, name, { get: () => set(unit(unitName)[name]), set, configurable: true });
    }
  }
}
