/** Implements `--against`: loads the baseline from an older version of the skills, or from a saved JSON report. */

import { readFileSync } from 'node:fs';
import * as z from 'zod/mini';
import { describeCause, invalidInput } from '../../errors.ts';
import { parseJson } from '../../json.ts';
import { type Baseline, baselineSchema, diffReviews, EMPTY_BASELINE } from '../../review/diff.ts';
import { discoverSkills } from '../../review/discover.ts';
import type { Review } from '../../review/report.ts';
import { type ReviewRequest, reviewSkill } from '../../review/review.ts';

function readSavedReports(path: string): Baseline[] {
  try {
    const saved = [parseJson(new TextDecoder().decode(readFileSync(path)))].flat();
    const withAccepted = saved.map((report) => ({
      ...report,
      findings: [report?.findings, report?.accepted ?? []].flat(),
    }));
    const { data } = z.array(baselineSchema).safeParse(withAccepted);
    if (!data) throw new Error('it is not the report of a review');
    return data;
  } catch (error) {
    throw invalidInput(
      `--against cannot use ${path}: ${describeCause(error)}.`,
      'Name the old skill, or what `sandbox review --json` printed for it, saved as UTF-8.',
    );
  }
}

export async function loadBaselines(path: string, request: ReviewRequest): Promise<Baseline[]> {
  if (/\.json$/i.test(path)) return readSavedReports(path);
  if (request.mode === 'live')
    throw invalidInput(
      '--live would run the old version too, with real effects.',
      'Give --against a report that was saved as JSON.',
    );
  const options = { ...request.options, outDir: undefined, root: undefined };
  const baselines: Baseline[] = [];
  for (const target of discoverSkills(path))
    baselines.push((await reviewSkill(target, { ...request, options })).review);
  return baselines;
}

/** A single skill is compared with a single baseline even if it was renamed. Several skills are paired by name. */
export function compareWithBaselines(reviews: Review[], baselines: Baseline[]): Review[] {
  const only = reviews.length === 1 && baselines.length === 1 ? baselines[0] : undefined;
  return reviews.map((review) => {
    const baseline = only ?? baselines.find(({ skill }) => skill === review.skill) ?? EMPTY_BASELINE;
    return { ...review, changes: diffReviews(baseline, review) };
  });
}
