import { addImmediate } from '../../core/api.ts';

/** Does the work at once, and settles on a later turn of the event loop. */
export function settleAsync<Result>(act: () => Result): Promise<Result> {
  return new Promise((resolve, reject) => {
    try {
      const result = act();
      addImmediate(() => resolve(result));
    } catch (error) {
      addImmediate(() => reject(error));
    }
  });
}
