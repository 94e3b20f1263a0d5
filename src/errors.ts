/** The error type of the whole product, and helpers for reading a caught value of unknown type. */
import type { ERROR_CODES } from './error-codes.ts';

export type ErrorCode = keyof typeof ERROR_CODES;

/** A failure with a code. During a call it becomes the envelope's `error`. Elsewhere in the library it is thrown. */
export class SandboxError extends Error {
  override readonly name = 'SandboxError';
  readonly code: ErrorCode;
  /** What to do next. */
  readonly hint: string;
  readonly details: Record<string, unknown>;

  constructor(code: ErrorCode, message: string, hint: string, details: Record<string, unknown> = {}) {
    super(message);
    this.code = code;
    this.hint = hint;
    this.details = details;
  }
}

export const closedError = () =>
  new SandboxError('BACKEND_UNAVAILABLE', 'This sandbox has been closed.', 'Make another with createSandbox().');

/** Creates the error for an invalid flag, option, argument or request. */
export const invalidInput = (message: string, hint: string, details?: Record<string, unknown>): SandboxError =>
  new SandboxError('INVALID_INPUT', message, hint, details);

export const getErrorMessage = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** Returns the error's message. For a failed system call, leaves out the code and the host path that Node adds. */
export function describeCause(error: unknown): string {
  return getErrorMessage(error).replace(/^E[A-Z]+: (.*?), \w+(?: '.*)?$/s, '$1');
}

export function getErrorCode(error: unknown): string | undefined {
  const { code } = Object(error);
  return typeof code === 'string' ? code : undefined;
}

/** Returns what `action` returns, or undefined if it throws. Only for failures whose cause does not matter. */
export function tryOrUndefined<Value>(action: () => Value): Value | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}

/** Returns a `SandboxError` unchanged, and reports anything else as `INTERNAL`. */
export function toSandboxError(error: unknown): SandboxError {
  if (error instanceof SandboxError) return error;
  const hint = 'Run `sandbox doctor`. If it finds nothing, report this as a bug.';
  return new SandboxError('INTERNAL', `The sandbox itself failed: ${describeCause(error)}`, hint);
}
