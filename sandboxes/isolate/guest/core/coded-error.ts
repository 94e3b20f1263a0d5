/** Creates errors like Node's own, whose code appears in `toString()` and in the stack trace, but not in `name`. */

/** Node creates these errors in native code, which omits the code from the text. */
const UNTAGGED = /^ERR_(OSSL|INVALID_URL$)/;

function toStringWithCode(this: Error & { code?: string }): string {
  return `${this.name} [${this.code}]: ${this.message}`;
}

export function codedError(Type: new (message: string) => Error, code: string, message: string): Error {
  const error = Object.assign(new Type(message), { code });
  if (!code.startsWith('ERR_') || UNTAGGED.test(code)) return error;
  return Object.defineProperty(error, 'toString', { value: toStringWithCode, writable: true, configurable: true });
}

/** Returns the first line of a stack trace. As in Node, a `toString` defined by the skill is ignored. */
export const formatStackHeader = (error: Error): string =>
  (error.toString === toStringWithCode ? toStringWithCode : Error.prototype.toString).call(error);
