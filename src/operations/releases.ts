/** Promotes, rolls back, enables and disables skills. Each change is logged with who made it. */
import * as z from 'zod/mini';
import { requireVersion, shortDigest } from '../catalog/rollout.ts';
import { invalidInput, SandboxError } from '../errors.ts';
import { listNames } from '../policy/effective.ts';
import type { TestReport } from '../quality/examples.ts';
import { labelSchema, validateOptions } from '../runtime/call.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { RuntimeServices } from '../runtime/services.ts';
import type { Store } from '../store/store.ts';
import type { Release, VersionChange } from '../store/versions.ts';
import { toIsoTime } from '../units.ts';
import { type TestOptions, testShape, testSkill } from './quality.ts';
import { type ActorOptions, actorName, actorShape, normalizeSkillName } from './validation.ts';

export interface SkillVersions {
  name: string;
  disabled: boolean;
  /** Oldest first. Only skills stored by `add` have versions. */
  versions: {
    digest: string;
    version: string | null;
    /** The percentage of calls that this version receives. */
    share: number;
    state: 'active' | 'canary' | 'stored';
    source: string;
    revision: string | null;
    addedBy: string;
    addedAt: string;
  }[];
  changes: VersionChange[];
}

export interface PromoteOptions extends ActorOptions, TestOptions {
  /** A manifest version or a digest prefix. Default: the canary, or else the most recently added version. */
  version?: string;
  /** Send only this percentage of calls to the version. */
  canary?: number;
}

export function describeVersions({ versions }: Store, name: string): SkillVersions {
  const { active, canary, share: canaryShare } = versions.getRelease(name) ?? {};
  return {
    name,
    disabled: versions.isDisabled(name),
    versions: versions.list(name).map(({ digest, version, origin: source, revision, addedBy, addedAt }) => {
      const state = digest === active ? 'active' : digest === canary ? 'canary' : 'stored';
      const share = { active: 100 - (canaryShare ?? 0), canary: Number(canaryShare), stored: 0 }[state];
      return { digest, version, state, share, source, revision, addedBy, addedAt: toIsoTime(addedAt) };
    }),
    changes: versions.changes(name),
  };
}

/** The history is checked too, because a function that another process registered appears only there. */
async function requireKnown({ catalog, store }: RuntimeServices, raw: string): Promise<string> {
  const name = normalizeSkillName(raw);
  const isKnown =
    store.versions.changes(name).length > 0 ||
    (await catalog.lookUp(name)) ||
    store.history.list({ skill: name }).some(({ skill }) => skill !== null);
  if (isKnown) return name;
  const hint = '`sandbox list --all` shows every skill.';
  throw new SandboxError('NOT_FOUND', `There is no skill ${name.slice(0, 300)} in the catalog.`, hint);
}

export function requireRelease({ versions }: Store, name: string): Release {
  const release = versions.getRelease(name);
  if (release) return release;
  const hint = 'Only `add` stores versions. To change a skill in a skills folder, edit it there, or disable it.';
  throw new SandboxError('NOT_FOUND', `There is no stored version of ${name.slice(0, 300)}.`, hint);
}

export const getVersions = async (services: RuntimeServices, name: string): Promise<SkillVersions> =>
  describeVersions(services.store, await requireKnown(services, name));

export async function promote(
  runtime: Runtime,
  raw: string,
  options: PromoteOptions = {},
): Promise<SkillVersions & { tests: TestReport }> {
  const percentage = z.number().check(z.gt(0), z.lte(100));
  const shape = { ...actorShape, ...testShape, version: labelSchema, canary: percentage };
  validateOptions(shape, options, 'promote(name, options)');
  const { by, version, canary, ...testing } = options;
  const { store } = runtime.services;
  const name = normalizeSkillName(raw);
  const latest = requireRelease(store, name).canary ?? String(store.versions.list(name).at(-1)?.digest);
  const { digest } = requireVersion(store, name, version ?? latest);
  /** Checked before and after the examples run, because another process may change the release in between. */
  const requirePromotable = () => {
    const release = requireRelease(store, name);
    requireVersion(store, name, digest);
    if (release.active !== digest) return release;
    throw invalidInput(`${shortDigest(digest)} is the active version of ${name} already.`, 'Add a newer one first.');
  };
  requirePromotable();

  const tests = await testSkill(runtime, `${name}@${digest}`, { ...testing, byName: true });
  if (!tests.passed) {
    const failed = tests.cases.filter(({ passed }) => !passed).length;
    const message = `${failed} of ${tests.cases.length} examples of ${name}@${shortDigest(digest)} failed, so it was not promoted.`;
    const hint = 'Add a version that passes, or give the policy and the approvals that its examples need.';
    throw new SandboxError('SKILL_ERROR', message, hint, { tests });
  }
  store.database.durableTransaction(() => {
    const release = requirePromotable();
    const logEntry = { digest, by: actorName({ by }) };
    if (canary === undefined || canary === 100) {
      const earlier = [...release.earlier, release.active];
      store.versions.setRelease({ ...release, active: digest, canary: null, share: null, earlier });
      store.versions.log(name, { ...logEntry, action: 'promote', note: null });
    } else {
      store.versions.setRelease({ ...release, canary: digest, share: canary });
      store.versions.log(name, { ...logEntry, action: 'canary', note: `${canary}%` });
    }
  });
  return { ...describeVersions(store, name), tests };
}

/** Ends a canary if there is one, and otherwise reactivates the previous version. No examples are run. */
export async function rollback(
  { store }: RuntimeServices,
  raw: string,
  options: ActorOptions & { version?: string } = {},
): Promise<SkillVersions> {
  validateOptions({ ...actorShape, version: labelSchema }, options, 'rollback(name, options)');
  const name = normalizeSkillName(raw);
  store.database.urgentTransaction(() => {
    const release = requireRelease(store, name);
    const activeHistory = [...release.earlier, release.active];
    const previous = activeHistory.findLast((digest) => digest !== release.active);
    const defaultTarget = release.canary ? release.active : previous;
    const digest = options.version === undefined ? defaultTarget : requireVersion(store, name, options.version).digest;
    if (digest === undefined || !activeHistory.includes(digest) || (digest === release.active && !release.canary)) {
      const what = digest === undefined ? 'earlier version' : `earlier version ${shortDigest(digest)}`;
      const hint = 'Use promote for a version that has never been active, or disable to stop all calls.';
      throw invalidInput(`${name} has no ${what} to go back to.`, hint);
    }
    const earlier = activeHistory.slice(0, activeHistory.lastIndexOf(digest));
    const note = `from ${shortDigest(release.canary ?? release.active)}`;
    store.versions.setRelease({ ...release, active: digest, canary: null, share: null, earlier });
    store.versions.log(name, { action: 'rollback', digest, note, by: actorName(options) });
  });
  return describeVersions(store, name);
}

/** Enabling one name would seem to succeed while a shared name, or the skill that holds this one, keeps it disabled. */
async function assertEnablingHelps({ catalog, store: { versions } }: RuntimeServices, name: string): Promise<void> {
  const entry = versions.findDisabled([name]) ? undefined : await catalog.lookUp(name);
  const other = entry && 'kind' in entry && versions.findDisabled(listNames(entry));
  if (other)
    throw new SandboxError('INVALID_INPUT', `${name} is disabled because ${other} is.`, `Enable ${other} instead.`);
}

/** Enabling a skill also resets its circuit breakers. */
export async function setDisabled(
  services: RuntimeServices,
  raw: string,
  isDisabled: boolean,
  options: ActorOptions & { reason?: string } = {},
): Promise<SkillVersions> {
  const action = isDisabled ? 'disable' : 'enable';
  validateOptions({ ...actorShape, reason: labelSchema }, options, `${action}(name, options)`);
  const { store } = services;
  const name = await requireKnown(services, raw);
  if (!isDisabled) await assertEnablingHelps(services, name);
  store.database.urgentTransaction(() => {
    store.versions.setDisabled(name, isDisabled);
    if (!isDisabled) store.health.clear(name);
    store.versions.log(name, { action, digest: null, note: options.reason ?? null, by: actorName(options) });
  });
  return describeVersions(store, name);
}
