/**
 * Formats stack traces, and converts thrown values to and from the copies that cross the isolate's boundary.
 *
 * isolated-vm reports an unhandled rejection, or a module that threw, as a copy with only a message and a stack. It
 * reads `stack` to make the copy, so the stack formatter sees the original error, and remembers it for `restoreThrown`.
 */
import { parseJson } from '../../../../src/json.ts';
import { callWorker } from './bridge.ts';
import { formatStackHeader } from './coded-error.ts';

const MAX_RECENT_ERRORS = 16;
/** The runtime's own frames are dropped, so more are collected than are shown. */
const [COLLECTED_FRAMES, SHOWN_FRAMES] = [30, 10];
const recentErrors: { stack: string; error: Error }[] = [];

/** Stripping types preserves line numbers but moves columns, so the column of a TypeScript frame is mapped back. */
function formatFrame(site: NodeJS.CallSite): string {
  const [path, line, column] = [String(site.getFileName()), site.getLineNumber() ?? 0, site.getColumnNumber() ?? 0];
  if (!/\.[mc]?ts$/i.test(path)) return `${site}`;
  try {
    const original = callWorker('originalColumn', { path, line, column }).value;
    return `${site}`.replace(/\d+(?=\)?$)/, `${original}`);
  } catch {
    // The call stack may be too deep for a request.
    return `${site}`;
  }
}

export function installStackFormatter(): void {
  Error.stackTraceLimit = COLLECTED_FRAMES;
  Error.prepareStackTrace = (error, sites) => {
    const own = sites.filter((site) => site.getFileName()?.startsWith('/skill/'));
    const frames = Error.stackTraceLimit === COLLECTED_FRAMES ? own.slice(0, SHOWN_FRAMES) : own;
    const stack = [formatStackHeader(error), ...frames.map(formatFrame)].join('\n    at ');
    if (recentErrors.push({ stack, error }) > MAX_RECENT_ERRORS) recentErrors.shift();
    return stack;
  };
}

export const lastFormattedError = (): Error | undefined => recentErrors.at(-1)?.error;

/** The worker's copy of a thrown value: the message and stack of an error, or a primitive as text. */
export interface ThrownCopy {
  message: string;
  stack?: string;
  /** For a primitive, its `typeof`, or `'null'`. */
  type?: string;
}

export function restoreThrown({ message, stack, type }: ThrownCopy): unknown {
  if (type === 'string') return message;
  if (type === 'number' || type === 'bigint') return (type === 'number' ? Number : BigInt)(message);
  if (type) return type === 'undefined' ? undefined : parseJson(message);
  return recentErrors.findLast((entry) => entry.stack === stack)?.error ?? Object.assign(new Error(message), { stack });
}

/** Returns the parts of a thrown value that are sent to the host, truncated to the protocol's limits. */
export function describeThrown(thrown: unknown): ThrownCopy & { code?: string } {
  try {
    if (typeof thrown !== 'object' || thrown === null) return { message: String(thrown).slice(0, 8192) };
    const { message, stack, code, name } = thrown as Record<string, unknown>;
    return {
      message: String(message || (thrown instanceof Error ? name : JSON.stringify(thrown))).slice(0, 8192),
      stack: typeof stack === 'string' ? stack.slice(0, 16_384) : undefined,
      code: typeof code === 'string' || typeof code === 'number' ? String(code).slice(0, 256) : undefined,
    };
  } catch {
    return { message: 'The skill threw a value that cannot be shown.' };
  }
}
