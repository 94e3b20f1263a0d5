/** The error for a module that cannot be loaded. */
import type { FailureReason } from '../../../src/backends/isolate/protocol.ts';

export type LoadMethod = 'import' | 'require';

/** `code` is Node's error code. `failure` is the reason, which sets the call's error code if this is uncaught. */
export class LoadError extends Error {
  readonly failure: FailureReason;
  readonly code: string;

  constructor(failure: FailureReason, code: string, message: string) {
    super(message);
    this.failure = failure;
    this.code = code;
  }
}
