/** Reviews a list of skills, and then drafts a policy, applies accepted findings and compares with an older version. */
import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { invalidInput } from '../errors.ts';
import { parseGrants } from '../policy/grants.ts';
import { FileStamps } from '../skill/file-stamps.ts';
import { locateSkill } from '../skill/locate.ts';
import { AcceptedFindings } from './accepted.ts';
import { openBaselines } from './baseline.ts';
import { compareWithBaselines } from './diff.ts';
import { draftPolicy, isDraft } from './draft.ts';
import type { ReportOptions } from './options.ts';
import { assertOutsideSkills, writeAtomically } from './output-files.ts';
import type { Review } from './report.ts';
import type { ReviewRequest, ReviewResult } from './review.ts';
import { type ReviewTarget, reviewTarget } from './sources.ts';

/** A simulated run reaches no host, so `standard` adds only limits that real skills fit, and a question about packages. */
export const getDefaultPolicy = (mode: ReviewRequest['mode']): string | undefined =>
  mode === 'simulated' ? 'standard' : undefined;

/** Runs before the review, so that a long review is not wasted on a file that cannot be used. */
async function validateOutputFiles(paths: string[], { accepted, accept, draftPolicy: draft }: ReportOptions) {
  if (accept && !accepted)
    throw invalidInput(
      'Accepting a finding needs a file to record it in.',
      'Name one with --accepted, or the option `accepted`.',
    );
  if (!accepted && !draft) return;
  const dirs = paths
    .filter(existsSync)
    .map((path) => realpathSync(path))
    .map((path) => locateSkill(path, undefined, new FileStamps()).folder ?? path);
  if (accepted) await assertOutsideSkills('The file of accepted findings', accepted, dirs);
  if (!draft) return;
  await assertOutsideSkills('The draft policy', draft, dirs);
  const isReplaceable = !existsSync(draft) || (statSync(draft).isFile() && isDraft(readFileSync(draft, 'utf8')));
  if (!isReplaceable)
    throw invalidInput(`The draft policy would replace ${draft}, which is not a draft.`, 'Name a new file.');
}

export async function reviewTargets(
  targets: ReviewTarget[],
  request: ReviewRequest,
  options: ReportOptions,
): Promise<Review[]> {
  const { accepted, accept, against, draftPolicy: draftPath } = options;
  await validateOutputFiles([...targets.map(({ path }) => path), request.options.root ?? []].flat(), options);
  const acceptedFindings = accepted === undefined ? undefined : new AcceptedFindings(accepted, Boolean(accept));
  await using baselines = against === undefined ? undefined : await openBaselines(against, options.path, request);

  const results: ReviewResult[] = [];
  for (const target of targets) {
    options.onProgress?.({ folder: target.location, number: results.length + 1, total: targets.length });
    const result = await reviewTarget(target, request);
    // Keep the skill's files and events only if a draft needs them, because there may be thousands of skills.
    results.push(draftPath ? result : { review: result.review });
  }
  if (draftPath) {
    const draft = draftPolicy(results, parseGrants(request.options)?.secrets ?? new Map());
    writeAtomically('The draft policy', draftPath, draft);
  }
  let reviews = results.map(({ review }) => review);
  if (accept) acceptedFindings?.record(accept, options.reason ?? '', reviews);
  if (acceptedFindings) reviews = reviews.map((review) => acceptedFindings.applyTo(review));
  return baselines ? compareWithBaselines(reviews, await baselines.load(reviews)) : reviews;
}
