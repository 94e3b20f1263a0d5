/** Implements `node:readline` and `node:readline/promises`. */
import { withStubs } from '../core/api.ts';
import { cursor, Readline } from './readline/cursor.ts';
import { type Arguments, Lines } from './readline/lines.ts';
import { abortError, type Callback, validateAbortSignal } from './support/errors.ts';
import { PROMISIFY } from './support/interfaces.ts';

type Options = { signal?: AbortSignal };

const PromiseInterface = class Interface extends Lines {
  question(query: string, options?: Options): Promise<string> {
    return new Promise((resolve, reject) => {
      const signal = options?.signal;
      validateAbortSignal('options.signal', signal);
      if (signal?.aborted) throw abortError(signal);
      this.ask(query, resolve, signal, () => reject(abortError(signal as AbortSignal)));
    });
  }
};

const CallbackInterface = class Interface extends Lines {
  question(query: string, ...rest: (Options | Callback)[]): void {
    const answer = rest.find((argument) => typeof argument === 'function');
    const { signal }: Options = Object(rest[0]);
    validateAbortSignal('options.signal', signal);
    if (answer && !signal?.aborted) this.ask(query, answer, signal);
  }
};
// The bundler renames the second of two classes with the same name.
Object.defineProperty(CallbackInterface, 'name', { value: PromiseInterface.name });
Object.assign(CallbackInterface.prototype.question, { [PROMISIFY]: PromiseInterface.prototype.question });

export const promises = {
  Interface: PromiseInterface,
  Readline,
  createInterface: (...args: Arguments) => new PromiseInterface(...args),
};

export default {
  Interface: CallbackInterface,
  createInterface: (...args: Arguments) => new CallbackInterface(...args),
  ...cursor,
  promises: withStubs('readline/promises', promises),
};
