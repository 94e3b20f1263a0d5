/** The base class of hashes and ciphers, which loads the stream library only if they are used as streams. */
import type { TransformOptions } from 'node:stream';
import { lazy } from '../support/lazy.ts';
import { defineValue } from '../support/objects.ts';

export class LazyTransform {
  readonly #options: TransformOptions | undefined;
  declare push: (chunk: unknown) => boolean;

  constructor(options?: object) {
    this.#options = options;
  }

  static {
    const inherit = () => Object.setPrototypeOf(LazyTransform.prototype, lazy.stream().Transform.prototype);
    const isPlain = (key: PropertyKey) => key in Object.prototype || key === 'then' || key === Symbol.toStringTag;
    const lazyPrototype = new Proxy(
      {},
      {
        get: (target, key, receiver) => Reflect.get(isPlain(key) ? target : inherit(), key, receiver),
        getPrototypeOf: () => Object.getPrototypeOf(inherit()),
      },
    );
    Object.setPrototypeOf(LazyTransform.prototype, lazyPrototype);

    for (const state of ['_readableState', '_writableState']) {
      Object.defineProperty(LazyTransform.prototype, state, {
        get(this: LazyTransform) {
          if (!(#options in this)) return undefined;
          inherit();
          Reflect.apply(lazy.stream().Transform, this, [this.#options]);
          return Reflect.get(this, state);
        },
        set(value) {
          defineValue(this, state, value, true);
        },
      });
    }
  }
}

/** Runs `work`, and passes anything that it throws to the stream's callback. */
export function runStreamStep(done: (error?: unknown) => void, work: () => unknown): void {
  try {
    work();
  } catch (error) {
    done(error);
    return;
  }
  done();
}
