import type { FaultReason } from '../../../src/backends/isolate/protocol.ts';

export type LoadMethod = 'import' | 'require';

/** Why a file cannot be loaded: `code` is Node's, and `fault` decides the envelope's if the skill does not catch it. */
export class LoadError extends Error {
  readonly fault: FaultReason;
  readonly code: string;

  constructor(fault: FaultReason, code: string, message: string) {
    super(message);
    this.fault = fault;
    this.code = code;
  }
}
