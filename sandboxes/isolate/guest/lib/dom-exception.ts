import { declareInterface } from './support/interfaces.ts';

const LEGACY_CODES: Record<string, number> = {
  IndexSizeError: 1,
  InvalidCharacterError: 5,
  NotFoundError: 8,
  NotSupportedError: 9,
  InvalidStateError: 11,
  SyntaxError: 12,
  InvalidAccessError: 15,
  TypeMismatchError: 17,
  SecurityError: 18,
  NetworkError: 19,
  AbortError: 20,
  QuotaExceededError: 22,
  TimeoutError: 23,
  DataCloneError: 25,
};

export class DOMException extends Error {
  constructor(message: unknown = '', options: string | { name?: string; cause?: unknown } = 'Error') {
    const isName = typeof options !== 'object' || options === null;
    super(String(message), isName ? undefined : options);
    const value = String(isName ? options : (options.name ?? 'Error'));
    Object.defineProperty(this, 'name', { value, writable: true, configurable: true });
  }

  get code(): number {
    return Object.hasOwn(LEGACY_CODES, this.name) ? (LEGACY_CODES[this.name] ?? 0) : 0;
  }
}

declareInterface(DOMException);
