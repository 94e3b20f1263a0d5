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
  load(reviews: Review[]): Promise<Baseline[]>;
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
    throw invalidInput(`The old version cannot be read from ${path}: ${describeCause(error)}.`, hint);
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

/** A skill that cannot be loaded is reviewed under the name of its folder. */
async function readName({ path }: ReviewTarget, { runtime, options }: ReviewRequest): Promise<string> {
  try {
    return (await runtime.inspect(path, options)).skill.name;
  } catch (error) {
    if (error instanceof SandboxError && error.code === 'INVALID_SKILL') return basename(path);
    throw error;
  }
}

/** Reads or fetches the baseline, so that a failure is reported before a long review and not after it. */
export async function openBaselines(
  source: string,
  subfolder: string | undefined,
  request: ReviewRequest,
): Promise<Baselines> {
  if (/\.json$/i.test(source)) {
    const saved = readSavedReports(source);
    return { load: async () => saved, [Symbol.asyncDispose]: async () => {} };
  }
  if (request.mode === 'live') {
    const message = 'A live review would run the old version too, with real effects.';
    throw invalidInput(message, 'Compare with a report that was saved as JSON.');
  }
  const oldRequest = { ...request, options: { ...request.options, outDir: undefined, root: undefined } };
  await using cleanup = new AsyncDisposableStack();
  const { targets } = cleanup.use(await openOldSource(source, { subfolder, signal: request.options.signal }));
  const names = new Map<ReviewTarget, string>();
  for (const target of targets) names.set(target, await readName(target, oldRequest));

  async function load(reviews: Review[]): Promise<Baseline[]> {
    const baselines: Baseline[] = [];
    for (const [target, name] of names) {
      const hasCounterpart = targets.length === 1 || reviews.some(({ skill }) => skill === name);
      if (hasCounterpart) baselines.push((await reviewTarget(target, oldRequest)).review);
    }
    return baselines;
  }
  const kept = cleanup.move();
  return { load, [Symbol.asyncDispose]: () => kept.disposeAsync() };
}
