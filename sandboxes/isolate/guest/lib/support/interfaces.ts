/** Helpers that make a class look like one of Node's web interfaces. */
import type { InspectOptions } from 'node:util';
import { defineValue } from './objects.ts';

export const INSPECT = Symbol.for('nodejs.util.inspect.custom');
export const PROMISIFY = Symbol.for('nodejs.util.promisify.custom');

/** Sets a class's string tag. `inspected` selects the getters, or builds the object, that `util.inspect` prints. */
export function defineWebInterface<Instance extends object>(
  Class: { name: string; prototype: Instance },
  inspected?: (keyof Instance)[] | ((instance: Instance) => object),
): void {
  // The bundler renames a class that refers to itself, or that has the same name as a global.
  Object.defineProperty(Class, 'name', { value: Class.name.replace(/^_|\d+$/g, '') });
  Object.defineProperty(Class.prototype, Symbol.toStringTag, { value: Class.name, configurable: true });
  if (!inspected) return;
  const getFields = Array.isArray(inspected) ? (instance: Instance) => pick(instance, inspected) : inspected;
  function print(this: Instance, depth: number, options: InspectOptions, inspect: typeof import('node:util').inspect) {
    const { name } = this.constructor;
    return depth < 0 ? `[${name}]` : `${name} ${inspect(getFields(this), { ...options, depth })}`;
  }
  defineValue(Class.prototype, INSPECT, print);
}

export const pick = <Source>(source: Source, keys: readonly (keyof Source)[]): object =>
  Object.fromEntries(keys.map((key) => [key, source[key]]));
