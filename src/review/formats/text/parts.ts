/** The colours and the list layout that the sections of the text report share. */
import { styleText } from 'node:util';
import { pluralize } from '../../../display-text.ts';
import type { Severity, Verdict } from '../../report.ts';

type Tone = Severity | Verdict | 'heading' | 'quiet' | 'new' | 'undeclared' | 'added' | 'removed';
export type Colorize = (tone: Tone, text: string) => string;

/** Colour only adds emphasis: the words alone carry all of the information. */
const STYLES: Record<Tone, Parameters<typeof styleText>[0]> = {
  dangerous: ['bold', 'red'],
  caution: ['bold', 'yellow'],
  incomplete: ['bold', 'magenta'],
  'no-findings': ['bold', 'green'],
  critical: ['bold', 'red'],
  high: 'red',
  medium: 'yellow',
  low: 'cyan',
  heading: 'bold',
  quiet: 'dim',
  new: ['bold', 'blue'],
  undeclared: 'yellow',
  added: 'green',
  removed: 'red',
};

export const MAX_ROWS = 10;

/** The caller decides whether to use colour, so the stdout check in `styleText` is disabled. */
export const createColorize =
  (colour: boolean): Colorize =>
  (tone, text) =>
    colour ? styleText(STYLES[tone], text, { validateStream: false }) : text;

export function formatRows<Item>(
  items: Item[],
  noun: string,
  lines: (item: Item) => string | string[],
  limit = MAX_ROWS,
): string[] {
  const shown = items.slice(0, limit).flatMap(lines);
  return items.length > limit ? [...shown, `  and ${pluralize(items.length - limit, `more ${noun}`)}`] : shown;
}

export interface ListLayout {
  perLine: number;
  maxLines: number;
}

/** Breaks a list into lines by the number of items. Each item must already be escaped. */
export function formatList(items: string[], { perLine, maxLines }: ListLayout): string[] {
  const count = Math.min(maxLines, Math.ceil(items.length / perLine));
  const omitted = items.length - count * perLine;
  return Array.from({ length: count }, (_, index) => {
    const line = items.slice(index * perLine, (index + 1) * perLine).join(', ');
    return index === count - 1 && omitted > 0 ? `${line}, and ${omitted} more` : line;
  });
}
