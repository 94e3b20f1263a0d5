/** Reviews one skill: loads it, analyzes its files, runs it under observation, and decides the verdict. */
import { hash } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { dirname, isAbsolute, join, posix, relative } from 'node:path';
import { SandboxError } from '../errors.ts';
import type { EffectivePolicy } from '../policy/effective.ts';
import type { ExecOptions } from '../runtime/call.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { Skill } from '../skill/skill.ts';
import { isIncludedName } from '../skill/snapshot.ts';
import { readDeclarations } from './declared.ts';
import { readReviewedFiles } from './files.ts';
import { findingId, SourceLocator } from './findings.ts';
import { analyzeDynamically, type DynamicAnalysis } from './observed/analyze.ts';
import type { Coverage, CoverageGap, Finding, Review } from './report.ts';
import { compareBySeverity, decideVerdict, NO_BEHAVIOUR, sortGaps } from './report.ts';
import { analyzeStatically, type StaticAnalysis } from './static/analyze.ts';

export interface ReviewRequest {
  runtime: Runtime;
  mode: Coverage['mode'];
  options: ExecOptions & { signal: AbortSignal };
}

/** The report, plus the data for drafting a policy, which is absent if the skill was not loaded or not run. */
export interface ReviewResult {
  review: Review;
  skill?: Skill;
  policy?: EffectivePolicy;
  dynamic?: DynamicAnalysis;
}

const HARMLESS_DOTFILE = /^\.(git|gitignore|gitattributes|gitkeep|DS_Store|editorconfig|npmignore)$/;

/** A finding's id includes the hash of its file, so accepting a finding does not accept later changes to that file. */
function toStaticFindings({ findings }: StaticAnalysis, { snapshot, name }: Skill, locator: SourceLocator): Finding[] {
  const hashes = new Map<string | undefined, string>();
  const all = findings.map(({ file, line, ...finding }): Finding => {
    if (!hashes.has(file)) hashes.set(file, hash('sha256', snapshot.files.get(file ?? '')?.bytes ?? ''));
    const id = findingId(name, finding.rule, file, hashes.get(file), line, finding.evidence);
    const evidence = locator.redact(finding.evidence);
    return { id, ...finding, evidence, source: 'static', ...locator.locate(file, line) };
  });
  return [...new Map(all.map((finding) => [finding.id, finding])).values()];
}

/** Dotfiles are never copied into a sandbox, but an agent that is given the skill's folder would still find them. */
function findDotfileGaps({ location: { folder }, snapshot }: Skill): CoverageGap[] {
  if (folder === undefined) return [];
  const dirs = [...new Set(snapshot.files.keys().map(posix.dirname))].filter((dir) => !dir.includes('node_modules'));
  const why = 'It was not read or run: dotfiles are never copied into a sandbox.';
  return dirs
    .flatMap((dir) => readdirSync(join(folder, dir)).map((name) => posix.join(dir, name)))
    .filter((path) => !isIncludedName(posix.basename(path)) && !HARMLESS_DOTFILE.test(posix.basename(path)))
    .slice(0, 20)
    .map((what) => ({ what, why, matters: false }));
}

function reportLoadFailure(target: string, mode: Coverage['mode'], { message, hint }: SandboxError): Review {
  const gap = { what: target, why: `The skill cannot be loaded. ${message} ${hint}`, matters: true };
  return {
    skill: posix.basename(target),
    digest: null,
    folder: target,
    verdict: 'incomplete',
    findings: [],
    accepted: [],
    capabilities: [],
    behaviour: NO_BEHAVIOUR,
    declared: { tier: 'read', hosts: [], env: [], programs: [] },
    coverage: { mode, runs: [], filesRead: 0, gaps: [gap] },
  };
}

export async function reviewSkill(target: string, { runtime, mode, options }: ReviewRequest): Promise<ReviewResult> {
  const loaded = await runtime.inspect(target, options).catch((error) => {
    if (error instanceof SandboxError && error.code === 'INVALID_SKILL') return error;
    throw error;
  });
  if (loaded instanceof SandboxError) return { review: reportLoadFailure(target, mode, loaded) };
  const { skill, policy } = loaded;

  const files = await readReviewedFiles(skill);
  const jail = { jails: runtime.services.backends.jails, setting: policy.isolate.jail };
  const staticAnalysis = await analyzeStatically(files, jail, options.signal);
  const locator = new SourceLocator(skill, staticAnalysis.secrets);
  const request = { runtime, skill, policy, target, options, locator, ...staticAnalysis };
  const dynamic = mode === 'static' ? undefined : await analyzeDynamically({ ...request, isLive: mode === 'live' });

  const staticFindings = toStaticFindings(staticAnalysis, skill, locator);
  const findings = [...(dynamic?.findings ?? []), ...staticFindings].sort(compareBySeverity);
  const gaps = sortGaps([...(dynamic?.gaps ?? []), ...staticAnalysis.gaps, ...findDotfileGaps(skill)]);
  const folder = skill.location.folder ?? dirname(skill.location.file);
  const review: Review = {
    skill: skill.name,
    digest: skill.digest,
    folder: isAbsolute(target) ? folder : relative('.', folder) || '.',
    verdict: decideVerdict(findings, gaps),
    findings,
    accepted: [],
    capabilities: staticAnalysis.capabilities,
    behaviour: dynamic?.behaviour ?? NO_BEHAVIOUR,
    declared: readDeclarations(skill),
    coverage: { mode, runs: dynamic?.runs ?? [], filesRead: staticAnalysis.filesRead, gaps },
  };
  return { review, skill, policy, dynamic };
}
