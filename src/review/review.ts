/** One review, top to bottom: load, read, run, weigh. */
import { hash } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { dirname, isAbsolute, join, posix, relative } from 'node:path';
import { SandboxError } from '../errors.ts';
import type { EffectivePolicy } from '../policy/effective.ts';
import type { ExecOptions } from '../runtime/call.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { Skill } from '../skill/skill.ts';
import { isCarriedName } from '../skill/snapshot.ts';
import { declaredBy } from './declared.ts';
import { bySeverity, idOf, Places } from './findings.ts';
import { type Watched, watch } from './observed/watch.ts';
import {
  type Behaviour,
  type Coverage,
  type Finding,
  type Gap,
  isAtLeast,
  type Review,
  type Verdict,
} from './report.ts';
import { type Reading, readSkill } from './static/read.ts';

export interface Request {
  runtime: Runtime;
  mode: Coverage['mode'];
  options: ExecOptions & { signal: AbortSignal };
}

/** A report, and what a draft policy needs beside it. Those are undefined for what could not be loaded, or was not run. */
export interface Reviewed {
  review: Review;
  skill?: Skill;
  policy?: EffectivePolicy;
  watched?: Watched;
}

const NOTHING: Behaviour = { hosts: [], requests: [], files: [], written: [], processes: [], env: [] };
const EVERYDAY_DOT_NAME = /^\.(git|gitignore|gitattributes|gitkeep|DS_Store|editorconfig|npmignore)$/;

export function verdictOf(findings: Finding[], gaps: Gap[]): Verdict {
  if (findings.some(({ severity }) => isAtLeast(severity, 'high'))) return 'dangerous';
  if (gaps.some(({ matters }) => matters)) return 'incomplete';
  return findings.length > 0 ? 'caution' : 'no-findings';
}

/** An id covers the file's content, so to accept a finding is not to accept what that file becomes. */
function staticFindings({ findings }: Reading, { snapshot, name }: Skill, places: Places): Finding[] {
  const hashes = new Map<string | undefined, string>();
  const all = findings.map(({ file, line, ...finding }): Finding => {
    if (!hashes.has(file)) hashes.set(file, hash('sha256', snapshot.files.get(file ?? '')?.bytes ?? ''));
    const id = idOf(name, finding.rule, file, hashes.get(file), line, finding.evidence);
    return { id, ...finding, evidence: places.conceal(finding.evidence), source: 'static', ...places.at(file, line) };
  });
  return [...new Map(all.map((finding) => [finding.id, finding])).values()];
}

/** They cannot act in the sandbox. An agent that is given the folder itself would still find them. */
function dotPaths({ location: { folder }, snapshot }: Skill): Gap[] {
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
        .filter((name) => !isCarriedName(name) && !EVERYDAY_DOT_NAME.test(name))
        .map((name) => posix.join(path, name)),
    )
    .slice(0, 20)
    .map((what) => ({ what, why, matters: false }));
}

function unloadable(target: string, mode: Coverage['mode'], { message, hint }: SandboxError): Review {
  return {
    skill: posix.basename(target),
    digest: null,
    folder: target,
    verdict: 'incomplete',
    findings: [],
    accepted: [],
    behaviour: NOTHING,
    declared: { tier: 'read', hosts: [], env: [], programs: [] },
    coverage: {
      mode,
      runs: [],
      filesRead: 0,
      gaps: [{ what: target, why: `It cannot be loaded. ${message} ${hint}`, matters: true }],
    },
  };
}

export async function reviewSkill(target: string, { runtime, mode, options }: Request): Promise<Reviewed> {
  const loaded = await runtime.inspect(target, options).catch((error) => {
    if (error instanceof SandboxError && error.code === 'INVALID_SKILL') return error;
    throw error;
  });
  if (loaded instanceof SandboxError) return { review: unloadable(target, mode, loaded) };
  const { skill, policy } = loaded;

  const jail = { jails: runtime.services.backends.workers.jails, setting: policy.isolate.jail };
  const reading = await readSkill(skill.snapshot.files, jail, options.signal);
  const places = new Places(skill, reading.secrets);
  const watching = { runtime, skill, policy, target, options, places, variables: reading.variables };
  const watched = mode === 'static' ? undefined : await watch({ ...watching, isLive: mode === 'live' });

  const findings = [...(watched?.findings ?? []), ...staticFindings(reading, skill, places)].sort(bySeverity);
  const gaps = [...(watched?.gaps ?? []), ...reading.gaps, ...dotPaths(skill)].sort(
    (a, b) => Number(b.matters) - Number(a.matters),
  );
  const folder = skill.location.folder ?? dirname(skill.location.file);
  const review: Review = {
    skill: skill.name,
    digest: skill.digest,
    folder: isAbsolute(target) ? folder : relative('.', folder) || '.',
    verdict: verdictOf(findings, gaps),
    findings,
    accepted: [],
    behaviour: watched?.behaviour ?? NOTHING,
    declared: declaredBy(skill),
    coverage: { mode, runs: watched?.runs ?? [], filesRead: reading.filesRead, gaps },
  };
  return { review, skill, policy, watched };
}
