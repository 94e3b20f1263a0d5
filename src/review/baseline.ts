/** Loads the earlier version that `--against` names (the baseline): a saved report, or a source to review now. */
import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { describeCause, invalidInput, SandboxError } from '../errors.ts';
import { parseJson } from '../json.ts';
import { type Baseline, baselineSchema } from './diff.ts';
import type { Review } from './report.ts';
import type { ReviewRequest } from './review.ts';
import { openSource, type ReviewSource, type ReviewTarget, reviewTarget, type SourceOptions } from './sources.ts';

/** Disposing of it removes the temporary copy, if there is one. */
export interface Baselines extends AsyncDisposable {
  /** Returns the baselines that these reviews can be paired with. */
  load(reviews: Review[], request: ReviewRequest): Promise<Baseline[]>;
}

function readSavedReports(path: string): Baseline[] {
  try {
    const saved = [parseJson(new TextDecoder().decode(readFileSync(path)))].flat();
    return saved.map((item) => {
      // The result of `sandbox add --json` holds a review too.
      const report = item?.review ?? item;
      const { data } = baselineSchema.safeParse({
        ...report,
        findings: [report?.findings, report?.accepted ?? []].flat(),
      });
      if (!data) throw new Error('it is not the report of a review');
      return data;
    });
  } catch (error) {
    const hint = 'Name the old skill, or the output of `sandbox review --json` for it, saved as UTF-8.';
    throw invalidInput(`--against cannot use ${path}: ${describeCause(error)}.`, hint);
  }
}

/** The old version may be the whole repository that `--path` is meant for, or a copy of the skill's folder alone. */
async function openOldSource(source: string, { subfolder, signal }: SourceOptions): Promise<ReviewSource> {
  try {
    return await openSource(source, { subfolder, signal });
  } catch (error) {
    if (subfolder === undefined || !(error instanceof SandboxError && error.code === 'NOT_FOUND')) throw error;
    return openSource(source, { signal });
  }
}

async function reviewOldSkills(targets: ReviewTarget[], reviews: Review[], request: ReviewRequest) {
  const options = { ...request.options, outDir: undefined, root: undefined };
  const names = new Set(reviews.map(({ skill }) => skill));
  const nameOf = ({ path }: ReviewTarget) =>
    request.runtime.inspect(path, options).then(
      ({ skill }) => skill.name,
      () => basename(path),
    );
  const baselines: Baseline[] = [];
  for (const target of targets) {
    if (targets.length > 1 && !names.has(await nameOf(target))) continue;
    baselines.push((await reviewTarget(target, { ...request, options })).review);
  }
  return baselines;
}

/** Reads or fetches the baseline, so that a failure is reported before a long review and not after it. */
export async function openBaselines(source: string, options: SourceOptions, isLive: boolean): Promise<Baselines> {
  if (/\.json$/i.test(source)) {
    const saved = readSavedReports(source);
    return { load: async () => saved, [Symbol.asyncDispose]: async () => {} };
  }
  if (isLive) {
    const message = '--live would run the old version too, with real effects.';
    throw invalidInput(message, 'Give --against a report that was saved as JSON.');
  }
  const old = await openOldSource(source, options);
  return {
    load: (reviews, request) => reviewOldSkills(old.targets, reviews, request),
    [Symbol.asyncDispose]: old[Symbol.asyncDispose],
  };
}
