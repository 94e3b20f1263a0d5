/** The limits of a call: their ranges, their spelling, and the error for passing each. */
import { type ErrorCode, SandboxError } from '../errors.ts';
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
  timeout: { ...DURATION_UNIT, min: 1, max: DAY, code: 'TIMEOUT', about: 'Wall time.' },
  cpu: { ...DURATION_UNIT, min: 1, max: DAY, code: 'CPU_LIMIT', about: 'Processor time.' },
  memory: {
    ...SIZE_UNIT,
    min: 8 * MB,
    max: 1024 * GB,
    code: 'MEMORY_LIMIT',
    about: "Resident memory, on top of the runtime's own.",
  },
  disk: {
    ...SIZE_UNIT,
    min: 0,
    max: 1024 * GB,
    code: 'DISK_LIMIT',
    about: 'Bytes in the working directory, HOME and TMPDIR together.',
  },
  files: { ...COUNT_UNIT, min: 0, max: 1_000_000, code: 'DISK_LIMIT', about: 'Files and folders in those three.' },
  output: { ...SIZE_UNIT, min: 1, max: 256 * MB, code: 'OUTPUT_LIMIT', about: 'The result, and each of the two logs.' },
  processes: {
    ...COUNT_UNIT,
    min: 1,
    max: 1_000_000,
    code: 'PROCESS_LIMIT',
    about: 'Processes and threads. An isolate can start none.',
  },
  requests: {
    ...COUNT_UNIT,
    min: 0,
    max: 1_000_000,
    code: 'NETWORK_LIMIT',
    about: 'HTTP requests, each redirect included.',
  },
  response: {
    ...SIZE_UNIT,
    min: 0,
    max: 1024 * GB,
    code: 'NETWORK_LIMIT',
    about: "One response's decompressed body, or one request's.",
  },
} as const satisfies Record<string, { code: ErrorCode; [suggested: string]: unknown }>;

export type LimitName = keyof typeof LIMITS;
/** Milliseconds, bytes or a count. */
export type Limits = Record<LimitName, number>;
export const LIMIT_NAMES = Object.keys(LIMITS) as LimitName[];

export type ValueRange = typeof DURATION_UNIT & { min: number; max: number };

/** Throws a plain error that says how to write the value. */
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

/** `what` is a clause that the limit's value completes: "The skill ran for longer than". */
export function limitError(name: LimitName, limits: Limits, messageStart: string): SandboxError {
  const value = formatLimit(name, limits[name]);
  const suggested = formatLimit(
    name,
    Math.min(LIMITS[name].max, limits[name] * 2 || (LIMITS[name].format === formatSize ? 64 * KB : 10)),
  );
  return new SandboxError(
    LIMITS[name].code,
    `${messageStart} ${value} (limits.${name}).`,
    `Give the skill less to do, or raise the limit: pass --limit ${name}=${suggested}, or set "limits: {${name}: ${suggested}}" in the policy. A lower limit in the skill's own manifest still holds.`,
    { limit: name, value },
  );
}
