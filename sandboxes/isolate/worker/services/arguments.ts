/** Validates the arguments of services. A skill can call a service directly, so their types guarantee nothing. */

/** The body that the guest sent with a request. */
export type Payload = string | Buffer | undefined;

export function asString(value: unknown): string {
  if (typeof value !== 'string') throw new TypeError('Expected a string.');
  return value;
}

/** Node validates some numbers less strictly than its native code does, which then aborts the process. */
export function requireInRange(min: number, max: number, value: number, name: string): number {
  if (Number.isInteger(value) && value >= min && value <= max) return value;
  const message = `The value of "${name}" is out of range. It must be an integer from ${min} to ${max}.`;
  throw Object.assign(new RangeError(message), { code: 'ERR_OUT_OF_RANGE' });
}

/** Rejects only a length that is too large. Node rejects other invalid values with its own message. */
export const asLength = (value: number, name: string): number =>
  typeof value === 'number' && value >= 2 ** 31 ? requireInRange(0, 2 ** 31 - 1, value, name) : value;

/** Encodes a string as UTF-8. */
export const asBytes = (body: Payload): Buffer => (Buffer.isBuffer(body) ? body : Buffer.from(body ?? ''));

/** Holds objects in the worker between the requests of one call. The guest refers to them by number. */
export class HandleTable<Value> {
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

/** A request has only one body, so other binary data, such as a key or a salt, is passed in its arguments as base64. */
export type Base64 = string;
export const fromBase64 = (value: Base64): Buffer => Buffer.from(asString(value), 'base64');
export const mapOptional = <Given, Value>(
  value: Given | undefined,
  convert: (value: Given) => Value,
): Value | undefined => (value === undefined ? undefined : convert(value));

/** Returns only the named options, so that no other option of Node is reachable. Node validates the values. */
export function pick<Options extends object, Name extends keyof Options>(
  options: Options,
  names: readonly Name[],
): Pick<Options, Name> {
  const present = names.filter((name) => options[name] !== undefined);
  return Object.fromEntries(present.map((name) => [name, options[name]])) as Pick<Options, Name>;
}

export function requireOneOf<Choice>(choices: readonly Choice[], value: Choice): Choice {
  if (!choices.includes(value)) throw new TypeError(`Expected one of ${choices.join(', ')}.`);
  return value;
}
