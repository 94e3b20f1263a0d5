/** The callback forms of `fs`. Each does its work synchronously, and calls back on a later turn of the event loop. */
import { addImmediate } from '../../core/api.ts';
import { validateFunction } from '../support/errors.ts';
import { PROMISIFY } from '../support/interfaces.ts';
import { cpAwaiting } from './copy.ts';
import { close, read, readv, write, writev } from './descriptors.ts';
import { exists, nativeRealpath, realpath } from './entries.ts';
import { codeOf, isSystemError } from './errors.ts';
import { DESCRIPTOR_OPERATIONS, glob, mapOperations, type Operation, PATH_OPERATIONS } from './operations.ts';
import { parseReadArguments } from './options.ts';

/** `produce` returns the callback's arguments after the error. As in Node, argument errors are thrown instead. */
function withResults(produce: (args: unknown[]) => unknown[]) {
  return (...args: unknown[]): void => {
    const callback = args.length > 1 ? args.pop() : undefined;
    validateFunction('cb', callback);
    let outcome: unknown[];
    try {
      outcome = [null, ...produce(args)];
    } catch (error) {
      if (!isSystemError(error) && codeOf(error) !== 'ABORT_ERR') throw error;
      outcome = [error];
    }
    addImmediate(() => callback(...outcome));
  };
}

const withCallback = (operation: Operation) =>
  withResults((args) => [Reflect.apply(operation, undefined, args)].filter((result) => result !== undefined));

const readBack = withResults(([fd, ...args]) => {
  const [buffer, ...range] = parseReadArguments(args);
  return [read(fd, buffer, ...range), buffer];
});
const writeBack = withResults(([fd, data, ...rest]) => [write(fd, data, ...rest), data]);

const withBuffers = (operation: typeof readv) =>
  withResults(([fd, buffers, position]) => [operation(fd, buffers, position), buffers]);

/** Makes `util.promisify` resolve with an object that holds the count and the bytes under the given keys. */
function withPromisifiedResult(operation: (...args: unknown[]) => void, count: string, bytes: string) {
  const promised = (...args: unknown[]) =>
    new Promise((resolve, reject) =>
      operation(...args, (error: unknown, ...results: unknown[]) =>
        error ? reject(error) : resolve({ [count]: results[0], [bytes]: results[1] }),
      ),
    );
  return Object.assign(operation, { [PROMISIFY]: promised });
}

function existsBack(path: unknown, callback: unknown): void {
  validateFunction('cb', callback);
  const found = exists(path);
  addImmediate(() => callback(found));
}

function rethrow(error: unknown): void {
  if (error) throw error;
}

function cpBack(...args: unknown[]): void {
  const callback = args.pop();
  validateFunction('cb', callback);
  cpAwaiting(...(args as Parameters<typeof cpAwaiting>)).then(
    () => addImmediate(() => callback(null)),
    (error) => addImmediate(() => callback(error)),
  );
}

export const callbacks = {
  ...mapOperations({ ...PATH_OPERATIONS, ...DESCRIPTOR_OPERATIONS, glob }, withCallback),
  cp: cpBack,
  realpath: Object.assign(withCallback(realpath), { native: withCallback(nativeRealpath) }),
  read: withPromisifiedResult(readBack, 'bytesRead', 'buffer'),
  readv: withPromisifiedResult(withBuffers(readv), 'bytesRead', 'buffers'),
  write: withPromisifiedResult(writeBack, 'bytesWritten', 'buffer'),
  writev: withPromisifiedResult(withBuffers(writev), 'bytesWritten', 'buffer'),
  exists: Object.assign(existsBack, { [PROMISIFY]: async (path: unknown) => exists(path) }),
  close: (fd: unknown, callback: unknown = rethrow) => withCallback(close)(fd, callback),
};
