/** `sandbox review`. */
import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { isatty } from 'node:tty';
import type { Spawned } from '../../backends/isolate/spawn.ts';
import { SandboxError } from '../../errors.ts';
import { parseGrants } from '../../policy/grants.ts';
import { Acceptances } from '../../review/accepted.ts';
import { skillsAt } from '../../review/discover.ts';
import { draftPolicy, isDraft } from '../../review/draft.ts';
import { requireOutside, writeWhole } from '../../review/operator-files.ts';
import type { Review } from '../../review/report.ts';
import { type Request, type Reviewed, reviewSkill } from '../../review/review.ts';
import { RULES } from '../../review/rules.ts';
import { Runtime } from '../../runtime/runtime.ts';
import { locate } from '../../skill/locate.ts';
import { Stamps } from '../../skill/stamps.ts';
import { splitLists, toExecOptions, toSandboxOptions, usageError } from '../flags.ts';
import { createListeners } from '../listeners.ts';
import { cancelOnSignals } from '../signals.ts';
import { oneLine, toJson } from '../terminal.ts';
import { compared, earlierReviews } from './against.ts';
import { failsUnder, formatOf, type ReviewFlags } from './flags.ts';
import { toHtml } from './html.ts';
import { toSarif } from './sarif.ts';
import { toText } from './text.ts';

/** Found out first, so that no long review is made only to be lost. */
async function checkFiles(
  targets: string[],
  { accepted, accept, draftPolicy: draft, root }: ReviewFlags,
): Promise<void> {
  if (accept && !accepted) throw usageError('--accept has no file to record in.', 'Name one with --accepted.');
  if (!accepted && !draft) return;
  const folders = [...targets, root ?? []]
    .flat()
    .filter(existsSync)
    .map((path) => realpathSync(path))
    .map((path) => locate(path, undefined, new Stamps()).folder ?? path);
  if (accepted) await requireOutside('--accepted', accepted, folders);
  if (!draft) return;
  await requireOutside('--draft-policy', draft, folders);
  const isFree = !existsSync(draft) || (statSync(draft).isFile() && isDraft(readFileSync(draft, 'utf8')));
  if (!isFree) throw usageError(`--draft-policy would replace ${draft}, which is not a draft.`, 'Name a new file.');
}

async function reviewEach(targets: string[], request: Request, isForDraft: boolean): Promise<Reviewed[]> {
  const all: Reviewed[] = [];
  for (const target of targets) {
    if (targets.length > 1) process.stderr.write(`[${all.length + 1}/${targets.length}] ${oneLine(target)}\n`);
    const reviewed = await reviewSkill(target, request);
    all.push(isForDraft ? reviewed : { review: reviewed.review });
  }
  return all;
}

function render(reviews: Review[], format: ReturnType<typeof formatOf>, isOne: boolean): string {
  if (format === 'json') return toJson(isOne ? reviews[0] : reviews);
  if (format === 'sarif') return toJson(toSarif(reviews, RULES));
  return format === 'html'
    ? toHtml(reviews, RULES)
    : toText(reviews, RULES, { colour: isatty(1) && process.stdout.hasColors() });
}

export async function reviewCommand(
  paths: string[],
  args: string[],
  flags: ReviewFlags,
  head: Spawned | undefined,
): Promise<number> {
  const [format, fails] = [formatOf(flags), failsUnder(flags)];
  const targets = [...new Set(paths.flatMap(skillsAt))];
  await checkFiles(targets, flags);
  const acceptances = flags.accepted === undefined ? undefined : new Acceptances(flags.accepted, Boolean(flags.accept));
  const signal = cancelOnSignals(new SandboxError('CANCELED', 'The review was canceled.', 'No report was made.'));
  const options = { ...(await toExecOptions(args, flags)), signal };
  const setup = { ...toSandboxOptions(flags), ...(await createListeners(flags)) };
  const runtime = new Runtime(setup, { staysUp: targets.length > 1 && !flags.static, head });
  const request: Request = { runtime, options, mode: flags.static ? 'static' : flags.live ? 'live' : 'simulated' };
  try {
    const earlier = flags.against === undefined ? undefined : await earlierReviews(flags.against, request);
    const all = await reviewEach(targets, request, flags.draftPolicy !== undefined);
    if (flags.draftPolicy) {
      writeWhole('--draft-policy', flags.draftPolicy, draftPolicy(all, parseGrants(options)?.secrets ?? new Map()));
      process.stderr.write(
        `Wrote ${oneLine(flags.draftPolicy)}. Read it first: its comments say what it leaves out.\n`,
      );
    }
    let reviews = all.map(({ review }) => review);
    if (flags.accept)
      acceptances?.record(
        splitLists(flags.accept).map((id) => id.toLowerCase()),
        flags.reason ?? '',
        reviews,
      );
    if (acceptances) reviews = reviews.map((review) => acceptances.applyTo(review));
    if (earlier) reviews = compared(reviews, earlier);
    process.stdout.write(render(reviews, format, paths.length === 1 && targets[0] === paths[0]));
    return reviews.some(fails) ? 1 : 0;
  } finally {
    await runtime.close();
  }
}
