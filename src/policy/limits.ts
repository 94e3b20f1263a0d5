/** The resource limits of a call: their valid ranges, their units, and the error for exceeding each. */

import type { ErrorCode, SandboxError } from '../errors.ts';
import { HintedError, howToSet } from '../hints.ts';
import { DAY, formatDuration, formatSize, GB, KB, MB, parseDuration, parseSize } from '../units.ts';

export const DURATION_UNIT = {
  parse: parseDuration,
  format: formatDuration,
  example: 'a duration with its unit, such as 30s, 500ms or 2min',
};
export const SIZE_UNIT = { parse: parseSize, format: formatSize, example: 'a size such as 64MB, 512kB or 1GB' };
export const COUNT_UNIT = {
  parse: (text: string) => (/^\d+$/.test(text.trim()) ? Number(text) : undefined),
  format: String,
  example: 'a whole number',
};

export const LIMITS = {
  timeout: { ...DURATION_UNIT, min: 1, max: DAY, code: 'TIMEOUT' },
  cpu: { ...DURATION_UNIT, min: 1, max: DAY, code: 'CPU_LIMIT' },
  memory: { ...SIZE_UNIT, min: 8 * MB, max: 1024 * GB, code: 'MEMORY_LIMIT' },
  disk: { ...SIZE_UNIT, min: 0, max: 1024 * GB, code: 'DISK_LIMIT' },
  files: { ...COUNT_UNIT, min: 0, max: 1_000_000, code: 'DISK_LIMIT' },
  output: { ...SIZE_UNIT, min: 1, max: 256 * MB, code: 'OUTPUT_LIMIT' },
  processes: { ...COUNT_UNIT, min: 1, max: 1_000_000, code: 'PROCESS_LIMIT' },
  requests: { ...COUNT_UNIT, min: 0, max: 1_000_000, code: 'NETWORK_LIMIT' },
  response: { ...SIZE_UNIT, min: 0, max: 1024 * GB, code: 'NETWORK_LIMIT' },
} as const satisfies Record<string, ValueRange & { code: ErrorCode }>;

export type LimitName = keyof typeof LIMITS;
/** Each value is in milliseconds, in bytes, or a count. */
export type Limits = Record<LimitName, number>;
export const LIMIT_NAMES = Object.keys(LIMITS) as LimitName[];

export type ValueRange = typeof DURATION_UNIT & { min: number; max: number };

/** Throws an Error that shows the expected format or range if `raw` is invalid. */
export function parseInRange({ parse, format, example, min, max }: ValueRange, raw: string | number): number {
  const value = parse(String(raw));
  if (value === undefined) throw new Error(`"${raw}" is not ${example}`);
  if (value < min || value > max) throw new Error(`${format(value)} is not between ${format(min)} and ${format(max)}`);
  return value;
}

export const parseLimit = (name: LimitName, raw: string | number): number => parseInRange(LIMITS[name], raw);

export const formatLimit = (name: LimitName, value: number): string => LIMITS[name].format(value);

export function formatLimits(limits: Limits): Record<string, string> {
  return Object.fromEntries(LIMIT_NAMES.map((name) => [name, formatLimit(name, limits[name])]));
}

const LIMIT_PHRASES: Record<LimitName, string> = {
  timeout: 'The skill ran for longer than',
  cpu: 'The skill used more processor time than',
  memory: 'The skill needed more memory than',
  processes: 'The skill tried to have more processes and threads than',
  disk: "The call's files would be larger than",
  files: 'The call would have more files and folders than',
  output: "The skill's output is larger than",
  requests: 'The skill tried to make more requests than',
  response: "A request's body is larger than",
};

const LIMIT_ADVICE: Partial<Record<LimitName, string>> = {
  timeout: 'Give the skill less to do, and check that it ends by itself, as a server or a watcher does not.',
  output: 'Give the skill less to do, or have it write its result to a file.',
};

/** The limit's value is appended to `messageStart`. */
export function limitError(
  name: LimitName,
  limits: Limits,
  messageStart = LIMIT_PHRASES[name],
  advice = LIMIT_ADVICE[name] ?? 'Give the skill less to do.',
): SandboxError {
  const { format, max, code } = LIMITS[name];
  const value = format(limits[name]);
  const suggested = format(Math.min(max, limits[name] * 2 || (format === formatSize ? 64 * KB : 10)));
  const setting = {
    flag: `--limit ${name}=${suggested}`,
    option: `limits: {${name}: "${suggested}"}`,
    policy: `limits: {${name}: ${suggested}}`,
  };
  return new HintedError(
    code,
    `${messageStart} ${value} (limits.${name}).`,
    (entryPoint) =>
      limits[name] < max
        ? `${advice} Or raise the limit, unless the skill's manifest sets it: ${howToSet(entryPoint, setting)}`
        : `${advice} The limit cannot be raised any further.`,
    { limit: name, value },
  );
}
