/** The console's client for the HTTP API of the server that served this page. */
import { parseJson, parseWithNumberReader } from '../src/json.ts';
import { session, signOut } from './session.ts';

export class ApiError extends Error {
  readonly hint: string;
  /** The HTTP status, or 0 if there was no response. */
  readonly status: number;

  constructor(message: string, hint: string, status = 0) {
    super(message);
    this.hint = hint;
    this.status = status;
  }
}

export const toApiError = (thrown: unknown): ApiError =>
  thrown instanceof ApiError ? thrown : new ApiError("The server's response could not be read.", String(thrown));

/** Keeps numbers that JavaScript would round, because an approver must see exactly the digits that the skill gets. */
const showDigits = (digits: string) =>
  JSON.rawJSON?.(digits) ?? `the number ${digits}, which this browser can show only as text`;

export const parseResponse = <T>(json: string): T => parseWithNumberReader(json, showDigits);

export type Query = Record<string, string | undefined>;

/** Builds a URL path from escaped segments, omitting empty query parameters. */
export function buildPath(parts: string[], query: Query = {}): string {
  const entries = Object.entries(query).flatMap(([key, value]) => (value ? [[key, value]] : []));
  const search = String(new URLSearchParams(entries));
  return parts.map((part) => encodeURIComponent(part.toWellFormed())).join('/') + (search && `?${search}`);
}

function parseErrorResponse(status: number, text: string): ApiError {
  try {
    const { message, hint = '' } = parseJson(text).error;
    if (typeof message === 'string') return new ApiError(message, String(hint), status);
  } catch {
    // Not JSON, so probably a proxy's error page.
  }
  return new ApiError(`The server responded with status ${status}.`, "See the server's log.", status);
}

interface Options {
  method?: 'POST' | 'DELETE';
  body?: object;
  signal?: AbortSignal;
  token?: string;
}

/** Returns the response body as text. `path` is relative to `v1/`. */
export async function request(path: string, { method, body, signal, ...options }: Options = {}): Promise<string> {
  const token = options.token ?? session.get().token;
  const headers = { authorization: `Bearer ${token}`, ...(body && { 'content-type': 'application/json' }) };
  const throwUnreachable = () => {
    throw new ApiError('The server does not answer.', 'Check that `sandbox serve` is running.');
  };
  const init: RequestInit = { method, headers, signal, body: body && JSON.stringify(body), cache: 'no-store' };
  const response = await fetch(`v1/${path}`, init).catch(throwUnreachable);
  const text = await response.text().catch(throwUnreachable);
  if (response.ok) return text;
  // A late 401 for a previous token must not sign out the current session.
  if (response.status === 401 && token === session.get().token) signOut('The server no longer accepts this token.');
  throw parseErrorResponse(response.status, text);
}
