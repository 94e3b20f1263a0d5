/** Reviews one skill: loads it, analyzes its files, runs it under observation, and decides the verdict. */
import { hash } from 'node:crypto';
import { realpathSync } from 'node:fs';
import { dirname, isAbsolute, posix, relative } from 'node:path';
import { SandboxError, tryOrUndefined } from '../errors.ts';
import type { EffectivePolicy } from '../policy/effective.ts';
import type { ExecOptions } from '../runtime/call.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { FileStamps } from '../skill/file-stamps.ts';
import { locateSkill } from '../skill/locate.ts';
import { isManifestName } from '../skill/manifest.ts';
import type { Skill } from '../skill/skill.ts';
import { listCapabilities } from './capabilities.ts';
import { readDeclarations } from './declared.ts';
import { recordFiles } from './file-records.ts';
import { type ReviewedFiles, readReviewedFiles } from './files.ts';
import { findingId, mergeFindings, SourceLocator } from './findings.ts';
import { type Judge, judgeInstructions } from './judge/judge.ts';
import { analyzeDynamically, type DynamicAnalysis } from './observed/analyze.ts';
import { findPackages } from './packages.ts';
import {
  type Capability,
  type Coverage,
  compareBySeverity,
  decideVerdict,
  type Finding,
  NO_BEHAVIOUR,
  NOTHING_DECLARED,
  type Review,
  sortGaps,
} from './report.ts';
import { analyzeStatically, type StaticAnalysis } from './static/analyze.ts';

export interface ReviewRequest {
  runtime: Runtime;
  mode: Coverage['mode'];
  options: Omit<ExecOptions, 'command'> & { signal: AbortSignal };
  /** Shell commands to run in order, instead of those that the review would choose. */
  commands?: string[];
  /** A model that reads the instructions too. */
  judge?: Judge;
}

/** The report, plus the data for drafting a policy, which is absent if the skill was not loaded or not run. */
export interface ReviewResult {
  review: Review;
  skill?: Skill;
  policy?: EffectivePolicy;
  dynamic?: DynamicAnalysis;
}

/** Adds the judge's findings and gaps, if there is a judge, to those of the rules. */
async function addJudgement(analysis: StaticAnalysis, files: ReviewedFiles, judge?: Judge): Promise<StaticAnalysis> {
  if (!judge) return analysis;
  const { findings, gaps } = await judgeInstructions(files, analysis.secrets, judge);
  return { ...analysis, findings: [...analysis.findings, ...findings], gaps: [...analysis.gaps, ...gaps] };
}

/** A finding's id includes the hash of its file, so accepting a finding does not accept later changes to that file. */
function toStaticFindings(
  { findings }: StaticAnalysis,
  name: string,
  files: ReviewedFiles,
  locator: SourceLocator,
): Finding[] {
  const hashes = new Map<string | undefined, string>();
  const all = findings.map(({ file, line, ...finding }): Finding => {
    const { bytes = '', privateBytes } = files.get(file ?? '') ?? {};
    if (!hashes.has(file)) hashes.set(file, hash('sha256', privateBytes ?? bytes));
    const id = findingId(name, finding.rule, file, hashes.get(file), line, finding.evidence);
    const evidence = locator.redact(finding.evidence);
    return { id, ...finding, evidence, source: 'static', ...locator.locate(file, line) };
  });
  // One passage may match a rule in several ways, and its id does not include the severity.
  return [...Map.groupBy(all, ({ id }) => id).values()].flatMap((same) => same.sort(compareBySeverity).slice(0, 1));
}

/** A shell's reads of variables cannot be observed, but a key that arrived somewhere was certainly read. */
const listSentKeys = (dynamic: DynamicAnalysis | undefined): Capability[] =>
  (dynamic?.observations ?? [])
    .flatMap(({ leaks }) => leaks.filter(({ decoy }) => decoy.isNamed))
    .map(({ decoy }) => ({ kind: 'key', name: decoy.name, source: 'observed' }));

/** An agent may accept a skill that cannot be loaded here, so its files are still read. */
async function reviewUnloadable(target: string, request: ReviewRequest, error: SandboxError): Promise<Review> {
  const { runtime, mode, options } = request;
  const location = tryOrUndefined(() => locateSkill(realpathSync(target), undefined, new FileStamps()));
  const files = location ? await readReviewedFiles({ location }) : new Map();
  const jail = { jails: runtime.services.backends.jails, setting: runtime.services.policy.settings.isolate.jail };
  const analysis = await addJudgement(await analyzeStatically(files, jail, options.signal), files, request.judge);
  const skill = posix.basename(target);
  const locator = new SourceLocator(files, analysis.secrets);
  const findings = toStaticFindings(analysis, skill, files, locator);
  const declared = NOTHING_DECLARED;
  const why = `The skill cannot be loaded. ${error.message} ${error.hint}`;
  const gaps = sortGaps([{ what: target, why, matters: true }, ...analysis.gaps]);
  return {
    skill,
    digest: null,
    folder:
      location?.folder && (location.script || isManifestName(skill)) ? relative('.', location.folder) || '.' : target,
    verdict: decideVerdict(findings, gaps),
    capabilities: listCapabilities({ behaviour: NO_BEHAVIOUR, declared, others: analysis.capabilities }),
    findings: findings.sort(compareBySeverity),
    accepted: [],
    behaviour: NO_BEHAVIOUR,
    declared,
    coverage: { mode, runs: [], filesRead: analysis.filesRead, judge: request.judge?.model, gaps },
    files: recordFiles(files, locator.redact),
  };
}

export async function reviewSkill(
  target: string,
  { runtime, mode, options, commands = [], judge }: ReviewRequest,
): Promise<ReviewResult> {
  const loaded = await runtime.inspect(target, options).catch((error) => {
    if (error instanceof SandboxError && error.code === 'INVALID_SKILL') return error;
    throw error;
  });
  if (loaded instanceof SandboxError)
    return { review: await reviewUnloadable(target, { runtime, mode, options, judge }, loaded) };
  const { skill, policy } = loaded;

  const files = await readReviewedFiles(skill);
  const jail = { jails: runtime.services.backends.jails, setting: policy.isolate.jail };
  const staticAnalysis = await addJudgement(await analyzeStatically(files, jail, options.signal), files, judge);
  const locator = new SourceLocator(files, staticAnalysis.secrets);
  const request = { runtime, skill, policy, target, options, commands, locator, ...staticAnalysis };
  const dynamic = mode === 'static' ? undefined : await analyzeDynamically({ ...request, isLive: mode === 'live' });

  const packages = findPackages(skill, policy, staticAnalysis.gaps);
  const gaps = sortGaps([...(dynamic?.gaps ?? []), ...staticAnalysis.gaps]);
  const folder = skill.location.folder ?? dirname(skill.location.file);
  const [behaviour, declared] = [dynamic?.behaviour ?? NO_BEHAVIOUR, readDeclarations(skill)];
  const others = [...listSentKeys(dynamic), ...(dynamic?.installed ?? []), ...staticAnalysis.capabilities, ...packages];
  const capabilities = listCapabilities({ behaviour, declared, others, ownFiles: skill.snapshot.files });
  const staticFindings = toStaticFindings(staticAnalysis, skill.name, files, locator);
  const findings = mergeFindings(dynamic?.findings ?? [], staticFindings, capabilities);
  const review: Review = {
    skill: skill.name,
    digest: skill.digest,
    folder: isAbsolute(target) ? folder : relative('.', folder) || '.',
    verdict: decideVerdict(findings, gaps),
    capabilities,
    findings,
    accepted: [],
    behaviour,
    declared,
    coverage: { mode, runs: dynamic?.runs ?? [], filesRead: staticAnalysis.filesRead, judge: judge?.model, gaps },
    files: recordFiles(files, locator.redact),
  };
  return { review, skill, policy, dynamic };
}
