/** The `sandbox review` command. */
import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { isatty } from 'node:tty';
import { createChatClient } from '../agent/eval/chat-client.ts';
import type { JailedProcess } from '../backends/isolate/spawn.ts';
import { invalidInput, SandboxError } from '../errors.ts';
import { parseGrants } from '../policy/grants.ts';
import { AcceptedFindings } from '../review/accepted.ts';
import { openBaselines } from '../review/baseline.ts';
import { compareWithBaselines } from '../review/diff.ts';
import { draftPolicy, isDraft } from '../review/draft.ts';
import { toHtml } from '../review/formats/html.ts';
import { toSarif } from '../review/formats/sarif.ts';
import { toText } from '../review/formats/text.ts';
import type { Judge } from '../review/judge/judge.ts';
import { assertOutsideSkills, writeAtomically } from '../review/output-files.ts';
import { isAtLeast, type Review, SEVERITIES } from '../review/report.ts';
import type { ReviewRequest, ReviewResult } from '../review/review.ts';
import { RULES } from '../review/rules.ts';
import { openSource, type ReviewSource, type ReviewTarget, reviewTarget } from '../review/sources.ts';
import { Runtime } from '../runtime/runtime.ts';
import { FileStamps } from '../skill/file-stamps.ts';
import { locateSkill } from '../skill/locate.ts';
import { type ExecFlags, splitLists, toExecOptions, toSandboxOptions } from './flags.ts';
import { createListeners } from './listeners.ts';
import { cancelOnSignals } from './signals.ts';
import { formatJson, toSingleLine } from './terminal.ts';

const FORMATS = ['text', 'json', 'sarif', 'html'] as const;

interface ReviewFlags extends Omit<ExecFlags, 'command'> {
  command?: string[];
  static?: boolean;
  live?: boolean;
  judge?: string;
  judgeModel?: string;
  format?: string;
  failOn: string;
  draftPolicy?: string;
  against?: string;
  path?: string;
  ref?: string;
  accepted?: string;
  accept?: string[];
  reason?: string;
}

function parseFormat({ format, json }: ReviewFlags): (typeof FORMATS)[number] {
  const known = FORMATS.find((name) => name === (format?.toLowerCase() ?? (json ? 'json' : 'text')));
  if (!known) throw invalidInput(`Unknown --format "${format}".`, `The formats are ${FORMATS.join(', ')}.`);
  if (json && known !== 'json') throw invalidInput(`--json and --format ${known} conflict.`, 'Leave one out.');
  return known;
}

/** Returns the test for whether a review should make the command exit with status 1. */
function parseFailOn({ failOn }: ReviewFlags): (review: Review) => boolean {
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

function createJudge({ judge, judgeModel: model }: ReviewFlags, signal: AbortSignal): Judge | undefined {
  if (judge === undefined && model === undefined) return undefined;
  if (!judge || !model)
    throw invalidInput('--judge and --judge-model go together.', "Give the API's base URL and the name of a model.");
  return { model, ...createChatClient(judge, { model, key: process.env.SANDBOX_MODEL_KEY, signal }) };
}

/** Runs before the review, so that a long review is not wasted on a file that cannot be used. */
async function validateOutputFiles(targets: ReviewTarget[], flags: ReviewFlags): Promise<void> {
  const { accepted, accept, draftPolicy: draft, root } = flags;
  if (accept && !accepted) throw invalidInput('--accept needs a file to record in.', 'Name one with --accepted.');
  if (!accepted && !draft) return;
  const dirs = [...targets.map(({ path }) => path), root ?? []]
    .flat()
    .filter(existsSync)
    .map((path) => realpathSync(path))
    .map((path) => locateSkill(path, undefined, new FileStamps()).folder ?? path);
  if (accepted) await assertOutsideSkills('--accepted', accepted, dirs);
  if (!draft) return;
  await assertOutsideSkills('--draft-policy', draft, dirs);
  const isReplaceable = !existsSync(draft) || (statSync(draft).isFile() && isDraft(readFileSync(draft, 'utf8')));
  if (!isReplaceable)
    throw invalidInput(`--draft-policy would replace ${draft}, which is not a draft.`, 'Name a new file.');
}

async function reviewEach(
  targets: ReviewTarget[],
  request: ReviewRequest,
  isForDraft: boolean,
): Promise<ReviewResult[]> {
  const results: ReviewResult[] = [];
  for (const target of targets) {
    if (targets.length > 1)
      process.stderr.write(`[${results.length + 1}/${targets.length}] ${toSingleLine(target.location)}\n`);
    const result = await reviewTarget(target, request);
    // Keep the skill's files and events only if a draft needs them, because there may be thousands of skills.
    results.push(isForDraft ? result : { review: result.review });
  }
  return results;
}

function render(reviews: Review[], format: ReturnType<typeof parseFormat>, isSingleSkill: boolean): string {
  if (format === 'json') return formatJson(isSingleSkill ? reviews[0] : reviews);
  if (format === 'sarif') return formatJson(toSarif(reviews, RULES));
  if (format === 'html') return toHtml(reviews, RULES);
  return toText(reviews, RULES, { colour: isatty(1) && process.stdout.hasColors() });
}

export async function reviewCommand(
  paths: string[],
  args: string[],
  flags: ReviewFlags,
  head: JailedProcess | undefined,
): Promise<number> {
  const [format, fails] = [parseFormat(flags), parseFailOn(flags)];
  const signal = cancelOnSignals(new SandboxError('CANCELED', 'The review was canceled.', 'No report was made.'));
  const judge = createJudge(flags, signal);
  const sourceOptions = { ref: flags.ref, subfolder: flags.path, signal };
  await using copies = new AsyncDisposableStack();
  const sources: ReviewSource[] = [];
  for (const path of paths) sources.push(copies.use(await openSource(path, sourceOptions)));
  const targets = [...new Map(sources.flatMap(({ targets }) => targets).map((each) => [each.path, each])).values()];
  await validateOutputFiles(targets, flags);
  const acceptedFindings =
    flags.accepted === undefined ? undefined : new AcceptedFindings(flags.accepted, Boolean(flags.accept));
  const { command: commands, ...execFlags } = flags;
  const options = { ...(await toExecOptions(args, execFlags)), signal };
  const mode = flags.static ? 'static' : flags.live ? 'live' : 'simulated';
  // A simulated run reaches no host, so this preset adds only limits that real skills fit, and a question about packages.
  const policy = flags.policy ?? (mode === 'simulated' ? 'standard' : undefined);
  const setup = { ...toSandboxOptions({ ...execFlags, policy }), ...(await createListeners(execFlags)) };
  await using runtime = new Runtime(setup, { isLongLived: targets.length > 1 && !flags.static, prespawned: head });
  const request: ReviewRequest = { runtime, judge, options, commands, mode };
  await using baselines =
    flags.against === undefined ? undefined : await openBaselines(flags.against, flags.path, request);
  const results = await reviewEach(targets, request, flags.draftPolicy !== undefined);
  if (flags.draftPolicy) {
    const draft = draftPolicy(results, parseGrants(options)?.secrets ?? new Map());
    writeAtomically('--draft-policy', flags.draftPolicy, draft);
    process.stderr.write(
      `Wrote ${toSingleLine(flags.draftPolicy)}. Its comments say what it omits: read them first.\n`,
    );
  }
  let reviews = results.map(({ review }) => review);
  if (flags.accept) acceptedFindings?.record(splitLists(flags.accept), flags.reason ?? '', reviews);
  if (acceptedFindings) reviews = reviews.map((review) => acceptedFindings.applyTo(review));
  if (baselines) reviews = compareWithBaselines(reviews, await baselines.load(reviews));
  process.stdout.write(
    render(reviews, format, sources.length === 1 && sources.every(({ isSingleSkill }) => isSingleSkill)),
  );
  return reviews.some(fails) ? 1 : 0;
}
