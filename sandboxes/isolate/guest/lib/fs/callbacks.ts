/** The callback forms. The work is done at once, and its outcome is delivered on a later turn of the event loop. */
import { addImmediate } from '../../core/api.ts';
import { checkFunction } from '../support/errors.ts';
import { PROMISIFY } from '../support/interfaces.ts';
import { cpAwaiting } from './copy.ts';
import { close, read, write } from './descriptors.ts';
import { exists, realpath } from './entries.ts';
import { codeOf, isOperational } from './errors.ts';
import { BY_DESCRIPTOR, BY_PATH, mapOperations, type Operation, readArguments } from './operations.ts';
import { readInto, writeFrom } from './promises.ts';

/** `produce` gives what the callback gets after its error. A bad argument is thrown, as it is in Node. */
function withResults(produce: (args: unknown[]) => unknown[]) {
  return (...args: unknown[]): void => {
    const callback = args.pop();
    checkFunction('cb', callback);
    let outcome: unknown[];
    try {
      outcome = [null, ...produce(args)];
    } catch (error) {
      if (!isOperational(error) && codeOf(error) !== 'ABORT_ERR') throw error;
      outcome = [error];
    }
    addImmediate(() => callback(...outcome));
  };
}

const withCallback = (operation: Operation) =>
  withResults((args) => [Reflect.apply(operation, undefined, args)].filter((result) => result !== undefined));

const readBack = withResults(([fd, ...args]) => {
  const [buffer, ...range] = readArguments(args);
  return [read(fd, buffer, ...range), buffer];
});
const writeBack = withResults(([fd, data, ...rest]) => [write(fd, data, ...rest), data]);

function existsBack(path: unknown, callback: unknown): void {
  checkFunction('cb', callback);
  const found = exists(path);
  addImmediate(() => callback(found));
}

function rethrow(error: unknown): void {
  if (error) throw error;
}

function cpBack(...args: unknown[]): void {
  const callback = args.pop();
  checkFunction('cb', callback);
  cpAwaiting(...(args as Parameters<typeof cpAwaiting>)).then(
    () => addImmediate(() => callback(null)),
    (error) => addImmediate(() => callback(error)),
  );
}

export const callbacks = {
  ...mapOperations({ ...BY_PATH, ...BY_DESCRIPTOR }, withCallback),
  cp: cpBack,
  realpath: Object.assign(withCallback(realpath), { native: withCallback(realpath) }),
  read: Object.assign(readBack, { [PROMISIFY]: readInto }),
  write: Object.assign(writeBack, { [PROMISIFY]: writeFrom }),
  exists: Object.assign(existsBack, { [PROMISIFY]: async (path: unknown) => exists(path) }),
  close: (fd: unknown, callback: unknown = rethrow) => withCallback(close)(fd, callback),
};
