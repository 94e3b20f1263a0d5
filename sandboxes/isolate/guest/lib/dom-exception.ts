/** Implements `DOMException`. The legacy codes and their constants come from the worker's Node. */
import { callWorker } from '../core/api.ts';
import { defineWebInterface } from './support/interfaces.ts';
import { defineValue } from './support/objects.ts';

export class DOMException extends Error {
  constructor(message: unknown = '', options: string | { name?: string; cause?: unknown } = 'Error') {
    const isName = typeof options !== 'object' || options === null;
    super(String(message), isName ? undefined : options);
    const value = String(isName ? options : (options.name ?? 'Error'));
    defineValue(this, 'name', value);
  }

  get code(): number {
    return callWorker('domErrorCode', String(this.name)).value;
  }
}

for (const [constant, value] of callWorker('domErrorConstants', null).value) {
  for (const holder of [DOMException, DOMException.prototype])
    Object.defineProperty(holder, constant, { value, enumerable: true });
}
defineWebInterface(DOMException);
