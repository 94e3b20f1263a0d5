/** Implements `test` and `lint` for skills given by path or by name, or for the whole catalog. */

import { existsSync } from 'node:fs';
import * as z from 'zod/mini';
import { SandboxError } from '../errors.ts';
import { listNames } from '../policy/effective.ts';
import { runExamples, type TestReport } from '../quality/examples.ts';
import { type LintReport, lintSkills } from '../quality/lint.ts';
import { discoverSkills } from '../review/discover.ts';
import { type ExecOptions, execOptionSchemas, validateOptions } from '../runtime/call.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { resolveEntryPolicy } from './listing.ts';

export type TestOptions = Pick<
  ExecOptions,
  'approve' | 'allowHosts' | 'secrets' | 'env' | 'limits' | 'backend' | 'signal'
>;

const { approve, allowHosts, secrets, env, limits, backend, signal } = execOptionSchemas;
export const testShape = { approve, allowHosts, secrets, env, limits, backend, signal };

interface Target {
  target: string;
  byName?: boolean;
}

/** Without `names`, returns the whole catalog, including broken skills but excluding registered host functions. */
async function resolveTargets({ services }: Runtime, names: string[] | undefined, onlyCallable: boolean) {
  validateOptions({ skills: z.array(z.string()) }, { skills: names }, 'test(skills) or lint(skills)');
  const expand = (target: string) => (existsSync(target) ? discoverSkills(target) : target);
  if (names) return names.flatMap(expand).map((target): Target => ({ target }));
  const { entries, problems } = await services.catalog.contents();
  const disabled = services.store.versions.disabledNames();
  const targets: Target[] = [];
  for (const entry of entries.values()) {
    const isDisabled =
      onlyCallable &&
      (listNames(entry).some((name) => disabled.has(name)) ||
        (await resolveEntryPolicy(services, entry)).visibility === 'disabled');
    if (entry.kind === 'host' || isDisabled) continue;
    targets.push(
      entry.kind === 'added'
        ? { target: `${entry.ownName}@${entry.digest}`, byName: true }
        : { target: entry.sources.at(-1) ?? entry.path },
    );
  }
  const brokenTargets = problems.flatMap(({ name, paths }): Target[] =>
    paths.every(existsSync) ? paths.map((target) => ({ target })) : [{ target: name, byName: true }],
  );
  return [...targets, ...brokenTargets];
}

export async function testSkill(
  runtime: Runtime,
  target: string,
  options: TestOptions & { byName?: boolean },
): Promise<TestReport> {
  const { skill } = await runtime.inspect(target, options);
  // The digest is pinned, so that a canary version does not receive some of the examples.
  const isAdded =
    runtime.services.store.versions.get(skill.name, skill.digest) && (options.byName || !existsSync(target));
  const pinned = isAdded ? `${skill.name}@${skill.digest}` : target;
  return runExamples(skill, (example) => runtime.exec(pinned, { ...options, ...example }, { purpose: 'example' }));
}

export async function testSkills(
  runtime: Runtime,
  skills?: string[],
  options: TestOptions = {},
): Promise<TestReport[]> {
  validateOptions(testShape, options, 'test(skills, options)');
  const reports: TestReport[] = [];
  for (const { target, byName } of await resolveTargets(runtime, skills, true)) {
    options.signal?.throwIfAborted();
    const reportLoadFailure = (error: unknown): TestReport => {
      if (!(error instanceof SandboxError) || error.code !== 'INVALID_SKILL') throw error;
      const problems = [`${error.message} ${error.hint}`];
      const loadCase = { name: 'load', passed: false, durationMs: 0, problems, executionId: null };
      return { skill: target, digest: '', passed: false, cases: [loadCase] };
    };
    reports.push(await testSkill(runtime, target, { ...options, byName }).catch(reportLoadFailure));
  }
  return reports;
}

export async function lintAll(runtime: Runtime, skills?: string[]): Promise<LintReport[]> {
  const targets = new Map((await resolveTargets(runtime, skills, false)).map(({ target, byName }) => [target, byName]));
  return lintSkills(
    [...targets.keys()],
    async (target) => (await runtime.inspect(target, { byName: targets.get(target) })).skill,
  );
}
