/** Loads the units of `lib/` on first use, as Node modules or as globals. */
import { GLOBALS, MODULES } from '../provided.ts';
import { service } from './bridge.ts';

type Exports = Record<string, unknown>;
type Factory = (...args: unknown[]) => void;

const units = new Map<string, { exports: Exports }>();
let defined: Factory | undefined;

/** The worker compiles a script that hands its one function to this. */
export function define(factory: Factory): void {
  defined = factory;
}

export function takeDefined(): Factory {
  const factory = defined;
  defined = undefined;
  if (!factory) throw new SyntaxError('The file closes the function that it is wrapped in.');
  return factory;
}

export function provideUnit(name: string, exports: Exports): void {
  units.set(name, { exports });
}

export function unit(name: string): Exports {
  let module = units.get(name);
  if (!module) {
    service('compileUnit', name);
    module = { exports: {} };
    units.set(name, module);
    takeDefined()(module, module.exports, (id: string) => (id.startsWith('unit:') ? unit(id.slice(5)) : builtin(id)));
  }
  return module.exports;
}

/** A module that `provided.ts` lists, with or without its `node:` prefix. */
export function builtin(id: string): unknown {
  // A bundled package adds a slash to ask for npm's copy of a module. It gets ours all the same.
  const [name = '', member = 'default'] = MODULES[id.replace(/^node:|\/$/g, '')]?.split('.') ?? [id];
  return unit(name)[member];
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
