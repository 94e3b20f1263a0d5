/** The errors of a call's file system. */
import type { SandboxError } from '../../errors.ts';

/** An error that the skill sees as an errno, such as ENOENT. */
export class FileError extends Error {
  readonly code: string;

  constructor(code: string) {
    super(code);
    this.code = code;
  }
}

/** The call's files would exceed `limits.disk` or `limits.files`. The skill sees ENOSPC. */
export class QuotaError extends FileError {
  /** The same failure, for the caller. */
  readonly limitError: SandboxError;

  constructor(limitError: SandboxError) {
    super('ENOSPC');
    this.limitError = limitError;
  }
}
