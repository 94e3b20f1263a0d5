/** Checks skills without running them: each by itself, and then against each other. */
import { basename, join, resolve } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { SandboxError } from '../errors.ts';
import type { Skill } from '../skill/skill.ts';
import { excerpt } from './excerpt.ts';
import { closestOf, termsFor } from './lint/alike.ts';
import { checkContract } from './lint/contract.ts';
import { checkFormat } from './lint/format.ts';
import { type LintProblem, problem } from './lint/problem.ts';

export type { LintProblem };

export interface LintReport {
  /** Its name, or that of its file or folder if it cannot be loaded. */
  skill: string;
  path: string;
  problems: LintProblem[];
}

/** All that is kept of a skill for the comparison, as the files of thousands would not fit in memory. */
interface Compared {
  report: LintReport;
  terms: string[];
}

const homeOf = ({ location }: Skill) =>
  location.folder === undefined ? location.file : join(location.folder, location.home ?? '');

function check(skill: Skill, path: string): LintReport {
  const warnings = skill.warnings.map((warning) =>
    problem('loader', excerpt(warning, 500), 'Correct it: the skill loads, but maybe not as it was meant.'),
  );
  return { skill: skill.name, path, problems: [...checkFormat(skill, path), ...warnings, ...checkContract(skill)] };
}

function flagNamesakes(reports: LintReport[]): void {
  for (const [name, [first, ...rest]] of Map.groupBy(reports, ({ skill }) => skill)) {
    const flag = (one: LintReport, { path }: LintReport) =>
      one.problems.push(
        problem('duplicate-name', `The skill at ${path} is also named ${name}.`, 'Rename one of them.'),
      );
    if (!first || !rest[0]) continue;
    flag(first, rest[0]);
    for (const report of rest) flag(report, first);
  }
}

function flagAlike(all: Compared[]): void {
  for (const [index, likeness] of closestOf(all.map(({ terms }) => terms)).entries()) {
    const [one, other] = [all[index]?.report, likeness && all[likeness.other]?.report];
    if (!likeness || !one || !other || one.skill === other.skill) continue;
    const message = `It reads like ${other.skill}: they share ${Math.round(100 * likeness.share)}% of their terms.`;
    one.problems.push(problem('alike', message, 'Merge them, or say in the descriptions what sets each apart.'));
  }
}

/** Gives one report for each path, in order. */
export async function lintSkills(paths: string[], load: (path: string) => Promise<Skill>): Promise<LintReport[]> {
  const reports: LintReport[] = [];
  // By where it really is: a skill that is named twice is no rival of itself.
  const compared = new Map<string, Compared>();
  for (const path of paths) {
    try {
      const skill = await load(path);
      const report = check(skill, path);
      reports.push(report);
      if (!compared.has(homeOf(skill))) compared.set(homeOf(skill), { report, terms: termsFor(skill.manifest) });
    } catch (error) {
      if (!(error instanceof SandboxError)) throw error;
      const problems = [problem('load', excerpt(error.message, 500), error.hint)];
      reports.push({ skill: basename(resolve(path)), path, problems });
    }
    // Loading a small skill never lets the host do anything else.
    await setImmediate();
  }
  const all = [...compared.values()];
  flagNamesakes(all.map(({ report }) => report));
  flagAlike(all);
  return reports;
}
