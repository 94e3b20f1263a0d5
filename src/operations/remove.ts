/** Removes an added skill, one of its versions, or what a skill has kept. */
import * as z from 'zod/mini';
import { requireVersion, shortDigest } from '../catalog/rollout.ts';
import { SandboxError } from '../errors.ts';
import { labelSchema, validateOptions } from '../runtime/call.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { Store } from '../store/store.ts';
import { describeVersions, requireRelease, type SkillVersions } from './releases.ts';
import { type ActorOptions, actorName, actorShape, normalizeSkillName } from './validation.ts';

function removeVersions(store: Store, name: string, options: ActorOptions & { version?: string }): void {
  const { versions, content } = store;
  const removed = store.database.synced(() => {
    const release = requireRelease(store, name);
    const one = options.version === undefined ? undefined : requireVersion(store, name, options.version);
    if (one && [release.active, release.canary].includes(one.digest))
      throw new SandboxError(
        'INVALID_INPUT',
        `${shortDigest(one.digest)} is getting calls of ${name}.`,
        'Promote another or roll back first, or remove the whole skill.',
      );
    const all = one ? [one] : versions.of(name);
    for (const version of all) {
      versions.remove(version);
      store.approvals.forget(version.digest);
    }
    if (one) versions.setRelease({ ...release, earlier: release.earlier.filter((digest) => digest !== one.digest) });
    // The skill in a folder that it has stood for is called again from now on, and stays disabled.
    else if (release.replaces.length === 0) versions.setDisabled(name, false);
    versions.log(name, { action: 'remove', digest: one?.digest ?? null, note: null, by: actorName(options) });
    return all;
  });
  // After the commit, so that a crash leaves a spare copy rather than a version with none.
  store.database.transaction(() => {
    for (const { path } of removed) if (!versions.usesPath(path)) content.remove(path);
  });
  for (const { origin } of removed)
    if (!versions.of(name).some((kept) => kept.origin === origin)) store.removeFolder(store.homeFolder(origin, name));
}

/** With `home`, only the skill's kept HOME goes, for every caller. The skill may then be given by its path. */
export async function removeSkill(
  runtime: Runtime,
  written: string,
  options: ActorOptions & { version?: string; home?: boolean } = {},
): Promise<SkillVersions> {
  validateOptions({ ...actorShape, version: labelSchema, home: z.boolean() }, options, 'remove(name, options)');
  const { store } = runtime.services;
  if (!options.home) {
    removeVersions(store, normalizeSkillName(written), options);
    return describeVersions(store, normalizeSkillName(written));
  }
  const {
    skill: { name },
    origin,
  } = await runtime.inspect(written, { byName: store.versions.release(normalizeSkillName(written)) !== undefined });
  store.removeFolder(store.homeFolder(origin, name));
  store.versions.log(name, { action: 'remove', digest: null, note: 'only its HOME', by: actorName(options) });
  return describeVersions(store, name);
}
