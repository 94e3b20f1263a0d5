/** Implements `process.emitWarning`. */
import { nextTick, print } from '../../core/api.ts';
import { invalidTypeError, validateString } from '../support/errors.ts';

type Warning = Error & { code?: string; detail?: string };
type Options = Partial<Record<'type' | 'code' | 'detail', unknown>>;

/** `rest` is an options object, or a type and a code. A constructor function in either position is ignored. */
function toWarning(warning: unknown, rest: unknown[]): Warning {
  if (warning instanceof Error) return warning;
  if (typeof warning !== 'string') throw invalidTypeError('warning', 'of type string or an instance of Error', warning);
  const [first, second] = rest.map((argument) => (typeof argument === 'function' ? undefined : argument));
  const options: Options = typeof first === 'object' && first ? first : { type: first, code: second };
  const { type = '', code, detail } = options;
  validateString('type', type);
  if (code !== undefined) validateString('code', code);
  const error = Object.assign(new Error(warning), { name: type || 'Warning' });
  return Object.assign(error, code === undefined ? {} : { code }, typeof detail === 'string' ? { detail } : {});
}

export function emitWarning(process: NodeJS.EventEmitter, rawWarning: unknown, rest: unknown[]): void {
  const warning = toWarning(rawWarning, rest);
  const { noDeprecation, throwDeprecation } = process as Partial<NodeJS.Process>;
  const isDeprecation = warning.name === 'DeprecationWarning';
  if (isDeprecation && noDeprecation) return;
  nextTick(() => {
    if (isDeprecation && throwDeprecation) throw warning;
    process.emit('warning', warning);
  });
}

/** Registered as an ordinary listener, so that `process.removeAllListeners('warning')` silences warnings. */
export function printWarning({ name, message, code, detail }: Warning): void {
  print('stderr', `(node:1) ${code ? `[${code}] ` : ''}${name}: ${message}\n${detail ? `${detail}\n` : ''}`);
}
