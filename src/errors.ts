export type ErrorCode =
  | 'INVALID_POLICY'
  | 'INVALID_SKILL'
  | 'INVALID_INPUT'
  | 'INVALID_OUTPUT'
  | 'NOT_FOUND'
  | 'SKILL_ERROR'
  | 'MISSING_DEPENDENCY'
  | 'TIMEOUT'
  | 'CPU_LIMIT'
  | 'MEMORY_LIMIT'
  | 'DISK_LIMIT'
  | 'OUTPUT_LIMIT'
  | 'PROCESS_LIMIT'
  | 'NETWORK_LIMIT'
  | 'NETWORK_DENIED'
  | 'PERMISSION_DENIED'
  | 'APPROVAL_REQUIRED'
  | 'APPROVAL_DENIED'
  | 'CHANGES_HELD'
  | 'SKILL_UNAVAILABLE'
  | 'BACKEND_UNAVAILABLE'
  | 'STORE_UNAVAILABLE'
  | 'RATE_LIMITED'
  | 'OVERLOADED'
  | 'STEP_LIMIT'
  | 'LOOP_DETECTED'
  | 'CANCELED'
  | 'INTERRUPTED'
  | 'INTERNAL';

/** A failure with a code. Inside a call it becomes the envelope's `error`; `createSandbox` throws it. */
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

export function getErrorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Why a system call failed, without the host path that Node puts in its message. */
export function describeCause(error: unknown): string {
  return getErrorMessage(error).replace(/^E[A-Z]+: (.*?), \w+(?: '.*)?$/s, '$1');
}

export function getErrorCode(error: unknown): string | undefined {
  const { code } = Object(error);
  return typeof code === 'string' ? code : undefined;
}
