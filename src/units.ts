/** Parses and formats durations and sizes such as `30s` and `10MB`. */

export const KB = 2 ** 10;
export const MB = 2 ** 20;
export const GB = 2 ** 30;

export const DAY = 86_400_000;

const DURATION_UNITS = { ms: 1, s: 1000, sec: 1000, m: 60_000, min: 60_000, h: 3_600_000, d: DAY };
const SIZE_UNITS = { '': 1, b: 1, k: KB, kb: KB, kib: KB, m: MB, mb: MB, mib: MB, g: GB, gb: GB, gib: GB };

function parseQuantity(text: string, units: Record<string, number>): number | undefined {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?) ?([a-z]*)$/.exec(text.trim().toLowerCase()) ?? [];
  return amount && Object.hasOwn(units, unit) ? Math.round(Number(amount) * Number(units[unit])) : undefined;
}

/** Uses the first unit that divides the value evenly, or else the last unit. */
function formatQuantity(value: number, units: Record<string, number>): string {
  const all = Object.entries(units);
  const [name, size] = all.find(([, size]) => value >= size && value % size === 0) ?? all.at(-1) ?? ['', 1];
  return `${value / size}${name}`;
}

export const parseDuration = (text: string) => parseQuantity(text, DURATION_UNITS);
export const parseSize = (text: string) => parseQuantity(text, SIZE_UNITS);
export const formatDuration = (ms: number) => formatQuantity(ms, { h: 3_600_000, min: 60_000, s: 1000, ms: 1 });
export const formatSize = (bytes: number) => formatQuantity(bytes, { GB, MB, kB: KB, B: 1 });
export const toIsoTime = (ms: number): string => new Date(ms).toISOString();
