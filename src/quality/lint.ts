/** Lints skills without running them (`sandbox lint`): first each one alone, then all of them against each other. */
import { basename, join, resolve } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { SandboxError } from '../errors.ts';
import type { Skill } from '../skill/skill.ts';
import { checkManifest } from './lint/manifest.ts';
import { type LintProblem, problem } from './lint/problem.ts';
import { extractTerms, findMostSimilar } from './lint/similarity.ts';
import { checkFormat } from './lint/skill-md.ts';
import { truncate } from './truncate.ts';

export type { LintProblem };

export interface LintReport {
  /** The skill's name, or the name of its file or folder if it cannot be loaded. */
  skill: string;
  path: string;
  problems: LintProblem[];
}

/** All that is kept of a skill for the comparison, because the files of thousands would not fit in memory. */
interface SkillSummary {
  report: LintReport;
  terms: string[];
}

const skillDirOf = ({ location }: Skill) =>
  location.folder === undefined ? location.file : join(location.folder, location.home ?? '');

function lintSkill(skill: Skill, path: string): LintReport {
  const warnings = skill.warnings.map((warning) =>
    problem('loader', truncate(warning, 500), 'Correct it: the skill loads, but maybe not as it was meant.'),
  );
  return { skill: skill.name, path, problems: [...checkFormat(skill, path), ...warnings, ...checkManifest(skill)] };
}

function flagDuplicateNames(reports: LintReport[]): void {
  for (const [name, [first, ...rest]] of Map.groupBy(reports, ({ skill }) => skill)) {
    const flag = (target: LintReport, { path }: LintReport) =>
      target.problems.push(
        problem('duplicate-name', `The skill at ${path} is also named ${name}.`, 'Rename one of them.'),
      );
    if (!first || !rest[0]) continue;
    flag(first, rest[0]);
    for (const report of rest) flag(report, first);
  }
}

function flagSimilarSkills(all: SkillSummary[]): void {
  for (const [index, similarity] of findMostSimilar(all.map(({ terms }) => terms)).entries()) {
    const [target, other] = [all[index]?.report, similarity && all[similarity.other]?.report];
    if (!similarity || !target || !other || target.skill === other.skill) continue;
    const message = `It reads like ${other.skill}: they share ${Math.round(100 * similarity.score)}% of their terms.`;
    target.problems.push(problem('alike', message, 'Merge them, or say in the descriptions what sets each apart.'));
  }
}

/** Returns one report for each path, in order. */
export async function lintSkills(paths: string[], load: (path: string) => Promise<Skill>): Promise<LintReport[]> {
  const reports: LintReport[] = [];
  // Keyed by real path, so that a skill given twice is not reported as a duplicate of itself.
  const summaries = new Map<string, SkillSummary>();
  for (const path of paths) {
    try {
      const skill = await load(path);
      const report = lintSkill(skill, path);
      reports.push(report);
      if (!summaries.has(skillDirOf(skill)))
        summaries.set(skillDirOf(skill), { report, terms: extractTerms(skill.manifest) });
    } catch (error) {
      if (!(error instanceof SandboxError)) throw error;
      const problems = [problem('load', truncate(error.message, 500), error.hint)];
      reports.push({ skill: basename(resolve(path)), path, problems });
    }
    // Yield to the event loop, which loading a small skill never does by itself.
    await setImmediate();
  }
  const all = [...summaries.values()];
  flagDuplicateNames(all.map(({ report }) => report));
  flagSimilarSkills(all);
  return reports;
}
