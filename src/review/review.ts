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
import { compareBySeverity, findingId, SourceLocator } from './findings.ts';
import { analyzeDynamically, type DynamicAnalysis } from './observed/analyze.ts';
import {
  type Behaviour,
  type Coverage,
  type CoverageGap,
  type Finding,
  isAtLeast,
  type Review,
  type Verdict,
} from './report.ts';
import { analyzeStatically, type StaticAnalysis } from './static/analyze.ts';

export interface ReviewRequest {
  runtime: Runtime;
  mode: Coverage['mode'];
  options: ExecOptions & { signal: AbortSignal };
}

/**
 * The report, plus the data that drafting a policy needs. That data is absent if the skill could not be loaded or was
 * not run.
 */
export interface ReviewResult {
  review: Review;
  skill?: Skill;
  policy?: EffectivePolicy;
  dynamic?: DynamicAnalysis;
}

const NO_BEHAVIOUR: Behaviour = { hosts: [], requests: [], files: [], written: [], processes: [], env: [] };
const HARMLESS_DOTFILE = /^\.(git|gitignore|gitattributes|gitkeep|DS_Store|editorconfig|npmignore)$/;

export function decideVerdict(findings: Finding[], gaps: CoverageGap[]): Verdict {
  if (findings.some(({ severity }) => isAtLeast(severity, 'high'))) return 'dangerous';
  if (gaps.some(({ matters }) => matters)) return 'incomplete';
  return findings.length > 0 ? 'caution' : 'no-findings';
}

/** A finding's id includes the hash of its file, so accepting a finding does not accept later changes to that file. */
function toStaticFindings({ findings }: StaticAnalysis, { snapshot, name }: Skill, locator: SourceLocator): Finding[] {
  const hashes = new Map<string | undefined, string>();
  const all = findings.map(({ file, line, ...finding }): Finding => {
    if (!hashes.has(file)) hashes.set(file, hash('sha256', snapshot.files.get(file ?? '')?.bytes ?? ''));
    const id = findingId(name, finding.rule, file, hashes.get(file), line, finding.evidence);
    return {
      id,
      ...finding,
      evidence: locator.redact(finding.evidence),
      source: 'static',
      ...locator.locate(file, line),
    };
  });
  return [...new Map(all.map((finding) => [finding.id, finding])).values()];
}

/**
 * Lists dotfiles as minor gaps. They are never copied into a sandbox, but an agent that is given the folder would still
 * find them.
 */
function findDotfileGaps({ location: { folder }, snapshot }: Skill): CoverageGap[] {
  if (folder === undefined) return [];
  const folders = new Set(
    snapshot.files
      .keys()
      .map(posix.dirname)
      .filter((path) => !path.includes('node_modules')),
  );
  const why = 'It was not read or run: no dot-file is carried into a sandbox.';
  return [...folders]
    .flatMap((path) =>
      readdirSync(join(folder, path))
        .filter((name) => !isIncludedName(name) && !HARMLESS_DOTFILE.test(name))
        .map((name) => posix.join(path, name)),
    )
    .slice(0, 20)
    .map((what) => ({ what, why, matters: false }));
}

function reportLoadFailure(target: string, mode: Coverage['mode'], { message, hint }: SandboxError): Review {
  return {
    skill: posix.basename(target),
    digest: null,
    folder: target,
    verdict: 'incomplete',
    findings: [],
    accepted: [],
    behaviour: NO_BEHAVIOUR,
    declared: { tier: 'read', hosts: [], env: [], programs: [] },
    coverage: {
      mode,
      runs: [],
      filesRead: 0,
      gaps: [{ what: target, why: `It cannot be loaded. ${message} ${hint}`, matters: true }],
    },
  };
}

export async function reviewSkill(target: string, { runtime, mode, options }: ReviewRequest): Promise<ReviewResult> {
  const loaded = await runtime.inspect(target, options).catch((error) => {
    if (error instanceof SandboxError && error.code === 'INVALID_SKILL') return error;
    throw error;
  });
  if (loaded instanceof SandboxError) return { review: reportLoadFailure(target, mode, loaded) };
  const { skill, policy } = loaded;

  const jail = { jails: runtime.services.backends.workers.jails, setting: policy.isolate.jail };
  const staticAnalysis = await analyzeStatically(skill.snapshot.files, jail, options.signal);
  const locator = new SourceLocator(skill, staticAnalysis.secrets);
  const request = { runtime, skill, policy, target, options, locator: locator, variables: staticAnalysis.variables };
  const dynamic = mode === 'static' ? undefined : await analyzeDynamically({ ...request, isLive: mode === 'live' });

  const findings = [...(dynamic?.findings ?? []), ...toStaticFindings(staticAnalysis, skill, locator)].sort(
    compareBySeverity,
  );
  const gaps = [...(dynamic?.gaps ?? []), ...staticAnalysis.gaps, ...findDotfileGaps(skill)].sort(
    (a, b) => Number(b.matters) - Number(a.matters),
  );
  const folder = skill.location.folder ?? dirname(skill.location.file);
  const review: Review = {
    skill: skill.name,
    digest: skill.digest,
    folder: isAbsolute(target) ? folder : relative('.', folder) || '.',
    verdict: decideVerdict(findings, gaps),
    findings,
    accepted: [],
    behaviour: dynamic?.behaviour ?? NO_BEHAVIOUR,
    declared: readDeclarations(skill),
    coverage: { mode, runs: dynamic?.runs ?? [], filesRead: staticAnalysis.filesRead, gaps },
  };
  return { review, skill, policy, dynamic };
}
