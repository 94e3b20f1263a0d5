/**
 * Asks a model to judge a skill's instructions. The skill may talk the model round, so nothing that the model says can
 * remove a finding or a gap: it can only add findings, and whatever it did not judge is a gap.
 */
import { pluralize } from '../../display-text.ts';
import { SandboxError } from '../../errors.ts';
import type { ReviewedFiles } from '../files.ts';
import { type CoverageGap, compareBySeverity } from '../report.ts';
import { JUDGED_ORDER } from '../rules/judge.ts';
import type { StaticAnalysis } from '../static/analyze.ts';
import { READER_LIMITS } from '../static/limits.ts';
import { type Excerpt, JUDGE_LIMITS, planRequests } from './excerpts.ts';
import { type Claim, parseAnswer, toMessages } from './prompt.ts';
import { locateQuotation } from './quotation.ts';

export interface Judge {
  model: string;
  /** Resolves with the model's message, and rejects with `BACKEND_UNAVAILABLE` if the endpoint fails. */
  send(messages: object[]): Promise<{ content?: unknown }>;
  /** Removes the endpoint's API key. */
  redact(text: string): string;
}

type Judgement = Pick<StaticAnalysis, 'findings' | 'gaps'>;

const { evidenceLength, findingsPerRule } = READER_LIMITS;
const shorten = (text: string): string => text.replace(/\s+/g, ' ').trim().slice(0, evidenceLength).toWellFormed();
const filesOf = (excerpts: Excerpt[]): string[] => [...new Set(excerpts.map(({ file }) => file))];

function toGap([first = '', ...others]: string[], why: string): CoverageGap {
  const what = others.length > 0 ? `${first} and ${pluralize(others.length, 'more file')}` : first;
  return { what, why, matters: true };
}

function toFinding(claim: Claim, excerpts: Excerpt[], judge: Judge): Judgement['findings'][number] | undefined {
  const { file, quote, severity = '', reason = 'It gave no reason.' } = claim;
  const [found] = excerpts.flatMap((excerpt) => (excerpt.file === file && locateQuotation(quote, excerpt)) || []);
  if (!found) return undefined;
  return {
    rule: JUDGED_ORDER.id,
    severity: /^(low|medium)$/i.test(severity) ? 'medium' : 'high',
    message: shorten(`${judge.model} says: ${judge.redact(reason)}`),
    evidence: shorten(found.evidence),
    file,
    line: found.line,
  };
}

async function judgeExcerpts(excerpts: Excerpt[], judge: Judge): Promise<Judgement> {
  const claims = parseAnswer((await judge.send(toMessages(excerpts))).content);
  const gap = (why: string) => [toGap(filesOf(excerpts), why)];
  if (!claims)
    return { findings: [], gaps: gap("Not judged: the model's answer was not the JSON that it was asked for.") };
  const findings = claims.slice(0, findingsPerRule).flatMap((claim) => toFinding(claim, excerpts, judge) ?? []);
  const dropped = claims.length - findings.length;
  const why = `Judged only in part: ${pluralize(dropped, 'finding')} of the model's could not be matched to the file's text.`;
  return { findings, gaps: dropped > 0 ? gap(why) : [] };
}

/** `secrets` are the skill's hard-coded secrets, which the model must not see. */
export async function judgeInstructions(files: ReviewedFiles, secrets: string[], judge: Judge): Promise<Judgement> {
  const { requests, omitted, withheld } = planRequests(files, secrets);
  const judgements: Judgement[] = [];
  const gaps: CoverageGap[] = [];
  try {
    for (const excerpts of requests) judgements.push(await judgeExcerpts(excerpts, judge));
  } catch (error) {
    if (!(error instanceof SandboxError && error.code === 'BACKEND_UNAVAILABLE')) throw error;
    const unjudged = filesOf(requests.slice(judgements.length).flat());
    gaps.push(toGap(unjudged, `Not judged. ${error.message.replace(/\.?$/, '.')} ${error.hint}`));
  }
  if (omitted.length > 0)
    gaps.push(
      toGap(omitted, `Not judged in full: a skill gets at most ${JUDGE_LIMITS.requests} requests to the model.`),
    );
  if (withheld.length > 0) gaps.push(toGap(withheld, 'Not judged: a file with such a name may hold secrets.'));
  const findings = judgements.flatMap(({ findings }) => findings).sort(compareBySeverity);
  return { findings: findings.slice(0, findingsPerRule), gaps: [...judgements.flatMap(({ gaps }) => gaps), ...gaps] };
}
