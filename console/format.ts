/** Formats counts, durations, sizes and times for display. */

export const formatCount = (amount: number, noun: string): string =>
  `${amount.toLocaleString('en')} ${noun}${amount === 1 ? '' : 's'}`;

export function formatDuration(ms: number | null | undefined): string {
  if (typeof ms !== 'number') return '–';
  if (ms < 1000) return `${Number(ms.toFixed(ms < 10 ? 1 : 0))} ms`;
  return ms < 60_000 ? `${Number((ms / 1000).toFixed(2))} s` : `${Number((ms / 60_000).toFixed(1))} min`;
}

export function formatSize(bytes: number): string {
  if (bytes < 1024) return formatCount(bytes, 'byte');
  return bytes < 2 ** 20 ? `${(bytes / 1024).toFixed(1)} KB` : `${(bytes / 2 ** 20).toFixed(1)} MB`;
}

/** Rounds down, so that a single failure among many calls never shows as 100%. */
export const formatPercent = (part: number, whole: number): string =>
  whole > 0 ? `${Math.floor((part * 1000) / whole) / 10}%` : '–';

export const shortDigest = (digest: string): string => digest.replace(/^sha256:/, '').slice(0, 12);

const DAY = new Intl.DateTimeFormat(undefined, { month: 'short', day: 'numeric' });
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium', hourCycle: 'h23' });
const MINUTE = new Intl.DateTimeFormat(undefined, { timeStyle: 'short', hourCycle: 'h23' });

/** Uses the browser's time zone, and includes the date unless it is today. */
export function formatTime(iso: string, precision: 'second' | 'minute' = 'second'): string {
  const date = new Date(iso);
  const time = (precision === 'second' ? CLOCK : MINUTE).format(date);
  return date.toDateString() === new Date().toDateString() ? time : `${DAY.format(date)}, ${time}`;
}
