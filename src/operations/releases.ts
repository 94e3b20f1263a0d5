/** Changes which version of a skill is called, or whether it is at all. Each change is logged with who made it. */
import * as z from 'zod/mini';
import { shortDigest, versionNamed } from '../catalog/rollout.ts';
import { SandboxError } from '../errors.ts';
import type { TestReport } from '../quality/examples.ts';
import { labelSchema, validateOptions } from '../runtime/call.ts';
import type { RuntimeServices } from '../runtime/execution.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { isoTime } from '../store/history.ts';
import type { Store } from '../store/store.ts';
import type { Change, Release } from '../store/versions.ts';
import { type Signed, signed, toSkillName, whoIs } from './given.ts';
import { type TestOptions, testOne, testShape } from './quality.ts';

export interface SkillVersions {
  name: string;
  disabled: boolean;
  /** Oldest first. Only a skill that was added has any. */
  versions: {
    digest: string;
    version: string | null;
    /** In percent of the calls. */
    share: number;
    state: 'active' | 'canary' | 'stored';
    source: string;
    revision: string | null;
    addedBy: string;
    addedAt: string;
  }[];
  changes: Change[];
}

export interface PromoteOptions extends Signed, TestOptions {
  /** A manifest's version, or the start of a digest. Default: the canary, or else the one that was added last. */
  version?: string;
  /** Gives it only this percentage of the calls. */
  canary?: number;
}

export function describe({ versions }: Store, name: string): SkillVersions {
  const { active, canary, share } = versions.release(name) ?? {};
  return {
    name,
    disabled: versions.isDisabled(name),
    versions: versions.of(name).map(({ digest, version, origin, revision, addedBy, addedAt }) => ({
      digest,
      version,
      state: digest === active ? 'active' : digest === canary ? 'canary' : 'stored',
      share: digest === active ? 100 - (share ?? 0) : digest === canary ? Number(share) : 0,
      ...{ source: origin, revision, addedBy, addedAt: isoTime(addedAt) },
    })),
    changes: versions.changes(name),
  };
}

/** A function that another process has registered is known only from the history. */
async function requireKnown({ catalog, store }: RuntimeServices, written: string): Promise<string> {
  const name = toSkillName(written);
  const isKnown =
    store.versions.changes(name).length > 0 ||
    (await catalog.lookUp(name)) ||
    store.history.list({ skill: name }, 1).next().value;
  if (isKnown) return name;
  throw new SandboxError(
    'NOT_FOUND',
    `There is no skill ${name.slice(0, 300)} in the catalog.`,
    'See `sandbox list --all`.',
  );
}

export function releaseOf({ versions }: Store, name: string): Release {
  const release = versions.release(name);
  if (release) return release;
  const hint =
    'Only `sandbox add` stores one. A skill in a skills folder is changed there, or turned off with `sandbox disable`.';
  throw new SandboxError('NOT_FOUND', `There is no stored version of ${name.slice(0, 300)}.`, hint);
}

export const versionsOf = async (host: RuntimeServices, name: string): Promise<SkillVersions> =>
  describe(host.store, await requireKnown(host, name));

export async function promote(
  runtime: Runtime,
  written: string,
  options: PromoteOptions = {},
): Promise<SkillVersions & { tests: TestReport }> {
  validateOptions(
    { ...signed, ...testShape, version: labelSchema, canary: z.number() },
    options,
    'promote(name, options)',
  );
  const { by, version, canary, ...testing } = options;
  if (canary !== undefined && !(canary > 0 && canary <= 100))
    throw new SandboxError(
      'INVALID_INPUT',
      `A canary's share is a percentage above 0, and ${canary} is none.`,
      'Write it as in --canary 10.',
    );
  const { store } = runtime.services;
  const name = toSkillName(written);
  const latest = releaseOf(store, name).canary ?? String(store.versions.of(name).at(-1)?.digest);
  const { digest } = versionNamed(store, name, version ?? latest);
  /** Another process may change the release while the examples run. */
  const standing = () => {
    const release = releaseOf(store, name);
    versionNamed(store, name, digest);
    if (release.active !== digest) return release;
    throw new SandboxError(
      'INVALID_INPUT',
      `${shortDigest(digest)} is the active version of ${name} already.`,
      'Add a newer one first.',
    );
  };
  standing();

  const tests = await testOne(runtime, `${name}@${digest}`, { ...testing, byName: true });
  if (!tests.passed) {
    const failed = tests.cases.filter(({ passed }) => !passed).length;
    const message = `${failed} of ${tests.cases.length} examples of ${name}@${shortDigest(digest)} failed, so it was not promoted.`;
    throw new SandboxError(
      'SKILL_ERROR',
      message,
      'Add a version that passes, or give the policy and the approvals that its examples need.',
      { tests },
    );
  }
  store.database.synced(() => {
    const release = standing();
    const isWhole = canary === undefined || canary === 100;
    const earlier = [...release.earlier, release.active];
    store.versions.setRelease(
      isWhole
        ? { ...release, active: digest, canary: null, share: null, earlier }
        : { ...release, canary: digest, share: canary },
    );
    store.versions.log(name, {
      action: isWhole ? 'promote' : 'canary',
      digest,
      note: isWhole ? null : `${canary}%`,
      by: whoIs({ by }),
    });
  });
  return { ...describe(store, name), tests };
}

/** Ends a canary, or else goes back to the version that was active before. No example has to pass. */
export async function rollback(
  { store }: RuntimeServices,
  written: string,
  options: Signed & { version?: string } = {},
): Promise<SkillVersions> {
  validateOptions({ ...signed, version: labelSchema }, options, 'rollback(name, options)');
  const name = toSkillName(written);
  store.database.urgent(() => {
    const release = releaseOf(store, name);
    const line = [...release.earlier, release.active];
    const usual = release.canary ? release.active : line.findLast((digest) => digest !== release.active);
    const digest = options.version === undefined ? usual : versionNamed(store, name, options.version).digest;
    if (digest === undefined || !line.includes(digest) || (digest === release.active && !release.canary)) {
      const what = digest === undefined ? 'earlier version' : `earlier version ${shortDigest(digest)}`;
      throw new SandboxError(
        'INVALID_INPUT',
        `${name} has no ${what} to go back to.`,
        'A version that has not been active is promoted. To stop all calls, disable the skill.',
      );
    }
    store.versions.setRelease({
      ...release,
      active: digest,
      canary: null,
      share: null,
      earlier: line.slice(0, line.lastIndexOf(digest)),
    });
    store.versions.log(name, {
      action: 'rollback',
      digest,
      note: `from ${shortDigest(release.canary ?? release.active)}`,
      by: whoIs(options),
    });
  });
  return describe(store, name);
}

/** To enable a skill also closes its breaker. */
export async function setDisabled(
  host: RuntimeServices,
  written: string,
  isDisabled: boolean,
  options: Signed & { reason?: string } = {},
): Promise<SkillVersions> {
  const action = isDisabled ? 'disable' : 'enable';
  validateOptions({ ...signed, reason: labelSchema }, options, `${action}(name, options)`);
  const [{ store }, name] = [host, await requireKnown(host, written)];
  store.database.urgent(() => {
    store.versions.setDisabled(name, isDisabled);
    if (!isDisabled) store.health.clear(name);
    store.versions.log(name, { action, digest: null, note: options.reason ?? null, by: whoIs(options) });
  });
  return describe(store, name);
}
