/** Validates the flags of `sandbox review`. */

import { invalidInput } from '../../errors.ts';
import { isAtLeast, type Review, SEVERITIES } from '../../review/report.ts';
import { type ExecFlags, splitLists } from '../flags.ts';

const FORMATS = ['text', 'json', 'sarif', 'html'] as const;

export interface ReviewFlags extends ExecFlags {
  static?: boolean;
  live?: boolean;
  format?: string;
  failOn: string;
  draftPolicy?: string;
  against?: string;
  accepted?: string;
  accept?: string[];
  reason?: string;
}

export function parseFormat({ format, json }: ReviewFlags): (typeof FORMATS)[number] {
  const known = FORMATS.find((name) => name === (format?.toLowerCase() ?? (json ? 'json' : 'text')));
  if (!known) throw invalidInput(`Unknown --format "${format}".`, `The formats are ${FORMATS.join(', ')}.`);
  if (json && known !== 'json') throw invalidInput(`--json and --format ${known} conflict.`, 'Leave one out.');
  return known;
}

/** Returns the test for whether a review should make the command exit with status 1. */
export function parseFailOn({ failOn }: ReviewFlags): (review: Review) => boolean {
  const known: string[] = [...SEVERITIES, 'incomplete', 'none'];
  const words = splitLists([failOn.toLowerCase()]);
  const hint = `Use one of ${known.join(', ')}, or combine two, as in high,incomplete.`;
  if (words.length === 0 || words.some((word) => !known.includes(word)))
    throw invalidInput(`Unknown --fail-on value "${failOn}".`, hint);
  const threshold = SEVERITIES.find((severity) => words.includes(severity));
  return ({ findings, coverage }) =>
    findings.some(({ severity }) => threshold && isAtLeast(severity, threshold)) ||
    (words.includes('incomplete') && coverage.gaps.some(({ matters }) => matters));
}
