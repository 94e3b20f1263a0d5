/** Parses dates with a four-digit year and an optional time: `2026-01-31`, `31.01.2026`, `1/31/2026`, `31 Jan 2026`. */
import type { Column } from './table.ts';

export type DateOrder = 'dmy' | 'mdy';

const TIME =
  /(?:(?:T|,? )(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d(?:\.\d+)?))? ?(?<half>[ap]m)? ?(?<zone>Z|UTC|[-+]\d\d:?\d\d)?)?$/;
const [EITHER_ORDER, ...OTHER_FORMS] = [
  /^(?<first>\d\d?)[-/](?<last>\d\d?)[-/](?<year>\d{4})/,
  /^(?<year>\d{4})[-/.年](?<month>\d\d?)[-/.月](?<day>\d\d?)日?/,
  /^(?<day>\d\d?)\.(?<month>\d\d?)\.(?<year>\d{4})/,
  /^(?<day>\d\d?)[- ](?<name>[a-z]{3,9})[- ](?<year>\d{4})/,
  /^(?<name>[a-z]{3,9})\.? (?<day>\d\d?),? (?<year>\d{4})/,
].map((date) => new RegExp(date.source + TIME.source, 'i')) as [RegExp, ...RegExp[]];
const MONTHS = 'january february march april may june july august september october november december'.split(' ');

/** Returns `unknown` if the order matters and no value has a day above 12 to reveal it. */
export function detectDateOrder(column: Column): DateOrder | 'unknown' {
  let isAmbiguous = false;
  for (let row = 0; row < column.length; row++) {
    const { first, last } = EITHER_ORDER.exec(column.at(row))?.groups ?? {};
    if (Number(first) > 12) return 'dmy';
    if (Number(last) > 12) return 'mdy';
    isAmbiguous ||= first !== last;
  }
  return isAmbiguous ? 'unknown' : 'dmy';
}

function matchDate(value: string): Partial<Record<string, string>> | undefined {
  for (const form of OTHER_FORMS) {
    const match = form.exec(value);
    if (match) return match.groups;
  }
  return EITHER_ORDER.exec(value)?.groups;
}

/** Returns milliseconds since 1970, or NaN. A time without a zone is read as UTC on every machine. */
export function parseDate(value: string, order: DateOrder): number {
  const parts = matchDate(value);
  if (!parts) return Number.NaN;
  const { year, name, first, last, hour = 0, minute = 0, second = 0, half, zone = '' } = parts;
  const day = Number(parts.day ?? (order === 'dmy' ? first : last));
  const month = name
    ? MONTHS.findIndex((full) => full.startsWith(name.toLowerCase()))
    : Number(parts.month ?? (order === 'dmy' ? last : first)) - 1;
  const midnight = new Date(Date.UTC(Number(year), month, day));
  if (midnight.getUTCMonth() !== month || Number(hour) > 24 || Number(minute) > 59) return Number.NaN;

  const hours = half ? (Number(hour) % 12) + (/p/i.test(half) ? 12 : 0) : Number(hour);
  const offset = /\d/.test(zone) ? Number(zone.slice(0, 3)) * 60 + Number(zone[0] + zone.slice(-2)) : 0;
  return midnight.getTime() + ((hours * 60 + Number(minute) - offset) * 60 + Number(second)) * 1000;
}

export const formatDate = (time: number): string => new Date(time).toISOString().replace(/(T00:00:00)?\.000Z$|Z$/, '');
