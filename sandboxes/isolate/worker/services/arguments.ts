/** The types on a service's arguments bind only the runtime's own guest code. These checks bind a skill too. */
import type { Payload } from '../services.ts';

export function asString(value: unknown): string {
  if (typeof value !== 'string') throw new TypeError('Expected a string.');
  return value;
}

/** A string stands for its UTF-8. */
export const asBytes = (body: Payload): Buffer => (Buffer.isBuffer(body) ? body : Buffer.from(body ?? ''));

/** Objects that stay in the worker between two requests of one call, and that the guest knows by number. */
export class Handles<Value> {
  readonly #values = new Map<number, Value>();
  #last = 0;

  add(value: Value): number {
    this.#values.set(++this.#last, value);
    return this.#last;
  }

  get(handle: number): Value {
    const value = this.#values.get(handle);
    if (value === undefined) throw new Error('There is no such handle.');
    return value;
  }

  take(handle: number): Value {
    const value = this.get(handle);
    this.#values.delete(handle);
    return value;
  }
}
