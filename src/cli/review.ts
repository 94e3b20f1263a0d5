/** The `sandbox review` command. */
import { isatty } from 'node:tty';
import { createChatClient } from '../agent/eval/chat-client.ts';
import type { JailedProcess } from '../backends/isolate/spawn.ts';
import { invalidInput, SandboxError } from '../errors.ts';
import { formatReport } from '../review/formats/format.ts';
import type { Judge } from '../review/judge/judge.ts';
import { REVIEW_FORMATS, type ReportOptions, type ReviewFormat } from '../review/options.ts';
import { isAtLeast, type Review, SEVERITIES } from '../review/report.ts';
import { getDefaultPolicy, reviewTargets } from '../review/review-targets.ts';
import { openSources } from '../review/sources.ts';
import { Runtime } from '../runtime/runtime.ts';
import { type ExecFlags, splitLists, toExecOptions, toSandboxOptions } from './flags.ts';
import { createListeners } from './listeners.ts';
import { cancelOnSignals } from './signals.ts';
import { toSingleLine } from './terminal.ts';

interface ReviewFlags extends Omit<ExecFlags, 'command'>, ReportOptions {
  command?: string[];
  static?: boolean;
  live?: boolean;
  judge?: string;
  judgeModel?: string;
  format?: string;
  failOn: string;
}

function parseFormat({ format, json }: ReviewFlags): ReviewFormat {
  const known = REVIEW_FORMATS.find((name) => name === (format?.toLowerCase() ?? (json ? 'json' : 'text')));
  if (!known) throw invalidInput(`Unknown --format "${format}".`, `The formats are ${REVIEW_FORMATS.join(', ')}.`);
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

const showProgress: ReportOptions['onProgress'] = ({ folder, number, total }) => {
  if (total > 1) process.stderr.write(`[${number}/${total}] ${toSingleLine(folder)}\n`);
};

export async function reviewCommand(
  paths: string[],
  args: string[],
  flags: ReviewFlags,
  head: JailedProcess | undefined,
): Promise<number> {
  const [format, fails] = [parseFormat(flags), parseFailOn(flags)];
  const signal = cancelOnSignals(new SandboxError('CANCELED', 'The review was canceled.', 'No report was made.'));
  const judge = createJudge(flags, signal);
  await using sources = await openSources(paths, { ref: flags.ref, subfolder: flags.path, signal });
  const { targets } = sources;
  const { command: commands, ...execFlags } = flags;
  const options = { ...(await toExecOptions(args, execFlags)), signal };
  const mode = flags.static ? 'static' : flags.live ? 'live' : 'simulated';
  const policy = flags.policy ?? getDefaultPolicy(mode);
  const setup = { ...toSandboxOptions({ ...execFlags, policy }), ...(await createListeners(execFlags)) };
  await using runtime = new Runtime(setup, { isLongLived: targets.length > 1 && !flags.static, prespawned: head });
  const reportOptions = { ...flags, accept: flags.accept && splitLists(flags.accept), onProgress: showProgress };
  const reviews = await reviewTargets(targets, { runtime, judge, options, commands, mode }, reportOptions);
  if (flags.draftPolicy)
    process.stderr.write(
      `Wrote ${toSingleLine(flags.draftPolicy)}. Its comments say what it omits: read them first.\n`,
    );
  const report = (sources.isSingleSkill && reviews[0]) || reviews;
  process.stdout.write(formatReport(report, format, isatty(1) && process.stdout.hasColors()));
  return reviews.some(fails) ? 1 : 0;
}
