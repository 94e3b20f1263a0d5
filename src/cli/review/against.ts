/** `--against`: an older version of what is under review, or a report that was saved as JSON. */

import { readFileSync } from 'node:fs';
import * as z from 'zod/mini';
import { causeOf } from '../../errors.ts';
import { parseJson } from '../../json.ts';
import { changesSince, type Earlier, earlierReview, NO_EARLIER } from '../../review/changes.ts';
import { skillsAt } from '../../review/discover.ts';
import type { Review } from '../../review/report.ts';
import { type Request, reviewSkill } from '../../review/review.ts';
import { usageError } from '../flags.ts';

function readReports(path: string): Earlier[] {
  try {
    const saved = [parseJson(new TextDecoder().decode(readFileSync(path)))].flat();
    const whole = saved.map((one) => ({ ...one, findings: [one?.findings, one?.accepted ?? []].flat() }));
    const { data } = z.array(earlierReview).safeParse(whole);
    if (!data) throw new Error('it is not the report of a review');
    return data;
  } catch (error) {
    throw usageError(
      `--against cannot use ${path}: ${causeOf(error)}.`,
      'Name the old skill, or what `sandbox review --json` printed for it, saved as UTF-8.',
    );
  }
}

export async function earlierReviews(path: string, request: Request): Promise<Earlier[]> {
  if (/\.json$/i.test(path)) return readReports(path);
  if (request.mode === 'live')
    throw usageError(
      '--live would run the old version too, with real effects.',
      'Give --against a report that was saved as JSON.',
    );
  const options = { ...request.options, outDir: undefined, root: undefined };
  const all: Earlier[] = [];
  for (const target of skillsAt(path)) all.push((await reviewSkill(target, { ...request, options })).review);
  return all;
}

/** One skill is compared with one, even if it has been renamed. Many are paired by name. */
export function compared(reviews: Review[], earlier: Earlier[]): Review[] {
  const only = reviews.length === 1 && earlier.length === 1 ? earlier[0] : undefined;
  return reviews.map((review) => {
    const old = only ?? earlier.find(({ skill }) => skill === review.skill) ?? NO_EARLIER;
    return { ...review, changes: changesSince(old, review) };
  });
}
