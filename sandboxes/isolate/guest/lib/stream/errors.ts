/** Makes readable-stream's errors match Node's. The package captures them as it loads, so import this file first. */
import errors from 'readable-stream/lib/ours/errors.js';
import { codedError, invalidTypeError } from '../support/errors.ts';

const CHUNK_TYPES = 'of type string or an instance of Buffer, TypedArray, or DataView';

for (const [code, Packaged] of Object.entries(errors.codes)) {
  function make(...args: unknown[]): Error {
    if (code === 'ERR_INVALID_ARG_TYPE' && args[0] === 'chunk') return invalidTypeError('chunk', CHUNK_TYPES, args[2]);
    return codedError(Object.getPrototypeOf(Packaged), code, new Packaged(...args).message);
  }
  Reflect.set(errors.codes, code, make);
}
