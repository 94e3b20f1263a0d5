/** Flags, modes and options, checked before anything is sent. */
import type { OpenFlag } from '../../../../../src/backends/isolate/protocol.ts';
import { isEncoding } from '../support/bytes.ts';
import { abortError, integer, invalidType, invalidValue } from '../support/errors.ts';

export const constants = Object.freeze({
  F_OK: 0,
  R_OK: 4,
  W_OK: 2,
  X_OK: 1,
  O_RDONLY: 0,
  O_WRONLY: 1,
  O_RDWR: 2,
  O_CREAT: 0o100,
  O_EXCL: 0o200,
  O_TRUNC: 0o1000,
  O_APPEND: 0o2000,
  O_NOFOLLOW: 0o400000,
  S_IFMT: 0o170000,
  S_IFREG: 0o100000,
  S_IFDIR: 0o040000,
  S_IFCHR: 0o020000,
  S_IFIFO: 0o010000,
  S_IFLNK: 0o120000,
  S_IRWXU: 0o700,
  S_IRUSR: 0o400,
  S_IWUSR: 0o200,
  S_IXUSR: 0o100,
  S_IRWXG: 0o070,
  S_IRGRP: 0o040,
  S_IWGRP: 0o020,
  S_IXGRP: 0o010,
  S_IRWXO: 0o007,
  S_IROTH: 0o004,
  S_IWOTH: 0o002,
  S_IXOTH: 0o001,
  COPYFILE_EXCL: 1,
  COPYFILE_FICLONE: 2,
});
const { O_WRONLY, O_RDWR, O_CREAT, O_EXCL, O_TRUNC, O_APPEND } = constants;

function flagBits(flags: unknown): number {
  if (typeof flags === 'number') return flags;
  if (typeof flags !== 'string' || !/^(rs?|sr|wx?|xw|a[xs]?|[xs]a)\+?$/.test(flags)) throw invalidValue('flags', flags);
  const access = flags.includes('+') ? O_RDWR : flags.includes('r') ? 0 : O_WRONLY;
  const creation = flags.includes('w') ? O_CREAT | O_TRUNC : flags.includes('a') ? O_CREAT | O_APPEND : 0;
  return access | creation | (flags.includes('x') ? O_EXCL : 0);
}

export function parseFlags(given: unknown): { flags: OpenFlag[]; appends: boolean } {
  const bits = flagBits(given);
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
  };
}

export function parseMode(mode: unknown): number {
  if (typeof mode !== 'string') return integer('mode', mode, 0, 2 ** 32 - 1) & 0o777;
  if (!/^[0-7]+$/.test(mode)) throw invalidValue('mode', mode, 'must be a 32-bit unsigned integer or an octal string');
  return parseMode(Number.parseInt(mode, 8));
}

/** The mode of a new file or folder, under a umask of 022. */
export const creationMode = (mode: unknown): number => parseMode(mode) & ~0o022;

export interface Options {
  encoding?: string | null;
  flag?: string | number;
  mode?: string | number;
  signal?: AbortSignal;
  recursive?: boolean;
  withFileTypes?: boolean;
}

/** Most functions take an encoding in place of their options. */
export function parseOptions(given: unknown): Options {
  if (given === undefined || given === null || typeof given === 'function') return {};
  if (typeof given !== 'string' && typeof given !== 'object')
    throw invalidType('options', 'one of type string or object', given);
  const options: Options = typeof given === 'string' ? { encoding: given } : given;
  const { encoding, signal } = options;
  if (encoding && encoding !== 'buffer' && !isEncoding(encoding))
    throw invalidValue('encoding', encoding, 'is invalid encoding');
  if (signal?.aborted) throw abortError(signal);
  return options;
}

/** A number is in seconds. */
export function parseTime(name: string, time: unknown): number {
  const ms =
    time instanceof Date ? time.getTime() : /^(number|string)$/.test(typeof time) ? Number(time) * 1000 : Number.NaN;
  if (!Number.isFinite(ms)) throw invalidType(name, 'an instance of Date or a time in seconds', time);
  return ms;
}
