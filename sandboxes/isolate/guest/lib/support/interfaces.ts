/** Helpers that make a class look like one of Node's web interfaces. */
import type { InspectOptions } from 'node:util';

export const INSPECT = Symbol.for('nodejs.util.inspect.custom');
export const PROMISIFY = Symbol.for('nodejs.util.promisify.custom');

/** Sets a class's string tag. With `getInspectedFields`, also lets `util.inspect` print its private state. */
export function defineWebInterface<Instance extends object>(
  Class: { name: string; prototype: Instance },
  getInspectedFields?: (instance: Instance) => object,
): void {
  // The bundler renames a class that refers to itself, or that has the same name as a global.
  Object.defineProperty(Class, 'name', { value: Class.name.replace(/^_|\d+$/g, '') });
  Object.defineProperty(Class.prototype, Symbol.toStringTag, { value: Class.name, configurable: true });
  if (!getInspectedFields) return;
  function print(this: Instance, depth: number, options: InspectOptions, inspect: typeof import('node:util').inspect) {
    const { name } = this.constructor;
    return depth < 0 ? `[${name}]` : `${name} ${inspect(getInspectedFields?.(this), { ...options, depth })}`;
  }
  Object.defineProperty(Class.prototype, INSPECT, { value: print, writable: true, configurable: true });
}

export const pick = <Source>(source: Source, keys: readonly (keyof Source)[]): object =>
  Object.fromEntries(keys.map((key) => [key, source[key]]));
