/** Turns a synchronous file operation into a promise. */
import { addImmediate } from '../../core/api.ts';

/** Runs `fn` immediately, and settles on a later turn of the event loop, as real I/O would. */
export function settleAsync<Result>(fn: () => Result): Promise<Result> {
  return new Promise((resolve, reject) => {
    try {
      const result = fn();
      addImmediate(() => resolve(result));
    } catch (error) {
      addImmediate(() => reject(error));
    }
  });
}
