/** Terminal colours for the text report. Colour only adds emphasis: the words alone carry all of the information. */
import { styleText } from 'node:util';
import type { Severity, Verdict } from '../report.ts';

type Tone = Severity | Verdict | 'heading' | 'quiet' | 'new' | 'undeclared';
export type Colorize = (tone: Tone, text: string) => string;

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
};

/** The caller decides whether to use colour, so the stdout check in `styleText` is disabled. */
export const createColorizer =
  (colour: boolean): Colorize =>
  (tone, text) =>
    colour ? styleText(STYLES[tone], text, { validateStream: false }) : text;
