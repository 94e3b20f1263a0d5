/** The error for a module that cannot be loaded. */
import type { FaultReason } from '../../../src/backends/isolate/protocol.ts';

export type LoadMethod = 'import' | 'require';

/** `code` is Node's error code. `fault` decides the call's error code if the skill does not catch the error. */
export class LoadError extends Error {
  readonly fault: FaultReason;
  readonly code: string;

  constructor(fault: FaultReason, code: string, message: string) {
    super(message);
    this.fault = fault;
    this.code = code;
  }
}
