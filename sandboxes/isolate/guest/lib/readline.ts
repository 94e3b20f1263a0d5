import { withStandIns } from '../core/api.ts';
import { cursor, Readline } from './readline/cursor.ts';
import { type Arguments, Lines } from './readline/lines.ts';
import { abortError, type Callback } from './support/errors.ts';
import { PROMISIFY } from './support/interfaces.ts';
import { checkSignal } from './support/options.ts';

type Options = { signal?: AbortSignal };

const Promising = class Interface extends Lines {
  question(query: string, options?: Options): Promise<string> {
    return new Promise((resolve, reject) => {
      const signal = options?.signal;
      checkSignal('options.signal', signal);
      if (signal?.aborted) throw abortError(signal);
      this.ask(query, resolve, signal, () => reject(abortError(signal as AbortSignal)));
    });
  }
};

const Calling = class Interface extends Lines {
  question(query: string, ...rest: (Options | Callback)[]): void {
    const answer = rest.find((argument) => typeof argument === 'function');
    const { signal }: Options = Object(rest[0]);
    checkSignal('options.signal', signal);
    if (answer && !signal?.aborted) this.ask(query, answer, signal);
  }
};
// The bundler renames the second class of a name.
Object.defineProperty(Calling, 'name', { value: Promising.name });
Object.assign(Calling.prototype.question, { [PROMISIFY]: Promising.prototype.question });

export const promises = {
  Interface: Promising,
  Readline,
  createInterface: (...args: Arguments) => new Promising(...args),
};

export default {
  Interface: Calling,
  createInterface: (...args: Arguments) => new Calling(...args),
  ...cursor,
  promises: withStandIns('readline/promises', promises),
};
