/** Node's own errors have their code in their text and at the top of their stack, though not in their name. */

/** Node makes these in native code, which leaves the code out. */
const UNTAGGED = /^ERR_(OSSL|INVALID_URL$)/;

function toStringWithCode(this: Error & { code?: string }): string {
  return `${this.name} [${this.code}]: ${this.message}`;
}

export function codedError(Type: new (message: string) => Error, code: string, message: string): Error {
  const error = Object.assign(new Type(message), { code });
  if (!code.startsWith('ERR_') || UNTAGGED.test(code)) return error;
  return Object.defineProperty(error, 'toString', { value: toStringWithCode, writable: true, configurable: true });
}

/** The first line of a stack. As in Node, a skill's own `toString` has no say in it. */
export const formatStackHeader = (error: Error): string =>
  (error.toString === toStringWithCode ? toStringWithCode : Error.prototype.toString).call(error);
