/** Parses and validates the flags and options of `fs` functions. */
import type { OpenFlag } from '../../../../../src/backends/isolate/protocol.ts';
import { isEncoding, toBuffer } from '../support/bytes.ts';
import { abortError, invalidTypeError, invalidValueError, validateAbortSignal } from '../support/errors.ts';
import { constants } from './constants.ts';

/** The FileHandle method that returns its descriptor. The symbol is global, as two library modules use it. */
export const DESCRIPTOR = Symbol.for('FileHandle.descriptor');

const { O_WRONLY, O_RDWR, O_CREAT, O_EXCL, O_TRUNC, O_APPEND } = constants;

function toFlagBits(flags: unknown): number {
  if (typeof flags === 'number') return flags;
  if (typeof flags !== 'string' || !/^(rs?|sr|wx?|xw|a[xs]?|[xs]a)\+?$/.test(flags))
    throw invalidValueError('flags', flags);
  const access = flags.includes('+') ? O_RDWR : flags.includes('r') ? 0 : O_WRONLY;
  const creation = flags.includes('w') ? O_CREAT | O_TRUNC : flags.includes('a') ? O_CREAT | O_APPEND : 0;
  return access | creation | (flags.includes('x') ? O_EXCL : 0);
}

export function parseFlags(rawFlags: unknown): { flags: OpenFlag[]; appends: boolean; onlyFolder: boolean } {
  const bits = toFlagBits(rawFlags);
  const wanted: Record<OpenFlag, unknown> = {
    read: !(bits & O_WRONLY),
    write: bits & (O_WRONLY | O_RDWR),
    create: bits & O_CREAT,
    exclusive: bits & O_EXCL,
    truncate: bits & O_TRUNC,
  };
  return {
    flags: (Object.keys(wanted) as OpenFlag[]).filter((flag) => wanted[flag]),
    appends: Boolean(bits & O_APPEND),
    onlyFolder: Boolean(bits & constants.O_DIRECTORY),
  };
}

export interface Options {
  encoding?: string | null;
  flag?: string | number;
  mode?: string | number;
  signal?: AbortSignal;
  recursive?: boolean;
  withFileTypes?: boolean;
}

/** Most functions accept an encoding string instead of an options object. */
export function parseEncoding(rawOptions: unknown): Options {
  if (rawOptions === undefined || rawOptions === null || typeof rawOptions === 'function') return {};
  if (typeof rawOptions !== 'string' && typeof rawOptions !== 'object')
    throw invalidTypeError('options', 'one of type string or object', rawOptions);
  const options: Options = typeof rawOptions === 'string' ? { encoding: rawOptions } : rawOptions;
  const { encoding, signal } = options;
  validateAbortSignal('options.signal', signal);
  if (encoding && encoding !== 'buffer' && !isEncoding(encoding))
    throw invalidValueError('encoding', encoding, 'is invalid encoding');
  return options;
}

/** Operations run synchronously, so a signal can only abort one before it starts. */
export function parseOptions(rawOptions: unknown): Options {
  const options = parseEncoding(rawOptions);
  if (options.signal?.aborted) throw abortError(options.signal);
  return options;
}

/** The buffer of an asynchronous `read` may be an argument, be inside the options, or be omitted. */
export function parseReadArguments(args: unknown[]): [buffer: unknown, ...range: unknown[]] {
  const [first, ...rest] = args;
  return ArrayBuffer.isView(first)
    ? [first, ...rest]
    : [Object(first).buffer ?? toBuffer(new Uint8Array(16_384)), first];
}

/** Returns milliseconds. A number or numeric string is in seconds. */
function parseTime(time: unknown): number {
  const ms =
    time instanceof Date ? time.getTime() : /^(number|string)$/.test(typeof time) ? Number(time) * 1000 : Number.NaN;
  if (!Number.isFinite(ms)) throw invalidTypeError('time', 'an instance of Date or an Time in seconds', time);
  return typeof time === 'number' && time < 0 ? Date.now() : ms;
}

export const parseTimes = (atime: unknown, mtime: unknown) => ({
  atimeMs: parseTime(atime),
  mtimeMs: parseTime(mtime),
});
