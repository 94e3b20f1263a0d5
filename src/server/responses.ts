/** Converts envelopes and errors to HTTP responses. */
import { basename } from 'node:path';
import { type Envelope, toErrorEnvelope } from '../broker/envelope.ts';
import { type ErrorCode, SandboxError } from '../errors.ts';

/** A route's response. The body is sent as JSON unless it is a stream or a string. */
export class HttpResponse {
  readonly status: number;
  readonly body: unknown;
  readonly headers: Record<string, string>;

  constructor(status: number, body: unknown, headers: Record<string, string> = {}) {
    this.status = status;
    this.body = body;
    this.headers = headers;
  }
}

/** An error whose HTTP status is given explicitly, instead of being derived from its code. */
export class HttpError extends SandboxError {
  readonly status: number;

  constructor(status: number, code: ErrorCode, message: string, hint: string) {
    super(code, message, hint);
    this.status = status;
  }
}

/** Other codes get 422: the input exceeded a limit, or the skill cannot be called in that way. */
const STATUS_BY_CODE: [status: number, codes: ErrorCode[]][] = [
  [400, ['INVALID_INPUT']],
  [403, ['PERMISSION_DENIED', 'APPROVAL_REQUIRED', 'APPROVAL_DENIED']],
  [404, ['NOT_FOUND']],
  [409, ['STEP_LIMIT', 'LOOP_DETECTED', 'CANCELED', 'INTERRUPTED']],
  [429, ['RATE_LIMITED']],
  [503, ['OVERLOADED', 'SKILL_UNAVAILABLE', 'BACKEND_UNAVAILABLE', 'STORE_UNAVAILABLE']],
  [503, ['INVALID_POLICY', 'MISSING_DEPENDENCY', 'INTERNAL']],
];

/** Removes the path of the state directory from an envelope, and replaces `outDir` with its download URL. */
export function redactStatePath({ error, meta, ...rest }: Envelope, state: string): Envelope {
  const redact = (text: string) => text.replaceAll(state, 'the state folder');
  return {
    ...rest,
    error: error && { ...error, message: redact(error.message), hint: redact(error.hint) },
    meta: { ...meta, outDir: meta.outDir && `/v1/files/${basename(meta.outDir)}`, warnings: meta.warnings.map(redact) },
  } as Envelope;
}

export function envelopeResponse(envelope: Envelope, statusOverride?: number): HttpResponse {
  const { error, meta } = envelope;
  if (!error || meta.attempts > 0 || meta.replayOf) return new HttpResponse(200, envelope);
  const status = statusOverride ?? STATUS_BY_CODE.find(([, codes]) => codes.includes(error.code))?.[0] ?? 422;
  const { retryAfterMs } = error.details;
  const waitMs = typeof retryAfterMs === 'number' ? retryAfterMs : error.retryable ? 1000 : 0;
  return new HttpResponse(status, envelope, {
    ...(waitMs > 0 && { 'retry-after': String(Math.ceil(waitMs / 1000)) }),
    ...(status === 401 && { 'www-authenticate': 'Bearer' }),
  });
}

export function errorResponse(error: SandboxError, state: string): HttpResponse {
  const envelope = toErrorEnvelope(error);
  return envelopeResponse(redactStatePath(envelope, state), error instanceof HttpError ? error.status : undefined);
}

export function pendingResponse(executionId: string, state: string): HttpResponse {
  const body = { status: 'pending', data: null, error: null, meta: { executionId, state } };
  return new HttpResponse(202, body, { location: `/v1/executions/${executionId}` });
}
