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
  const { versions, skillCopies: content } = store;
  const removed = store.database.durableTransaction(() => {
    const release = requireRelease(store, name);
    const single = options.version === undefined ? undefined : requireVersion(store, name, options.version);
    if (single && [release.active, release.canary].includes(single.digest))
      throw new SandboxError(
        'INVALID_INPUT',
        `${shortDigest(single.digest)} is getting calls of ${name}.`,
        'Promote another or roll back first, or remove the whole skill.',
      );
    const all = single ? [single] : versions.list(name);
    for (const version of all) {
      versions.remove(version);
      store.approvals.forget(version.digest);
    }
    if (single)
      versions.setRelease({ ...release, earlier: release.earlier.filter((digest) => digest !== single.digest) });
    // The skill in a folder that it has stood for is called again from now on, and stays disabled.
    else if (release.replaces.length === 0) versions.setDisabled(name, false);
    versions.log(name, { action: 'remove', digest: single?.digest ?? null, note: null, by: actorName(options) });
    return all;
  });
  // After the commit, so that a crash leaves a spare copy rather than a version with none.
  store.database.transaction(() => {
    for (const { path } of removed) if (!versions.usesPath(path)) content.remove(path);
  });
  for (const { origin } of removed)
    if (!versions.list(name).some((kept) => kept.origin === origin)) store.removeDir(store.homeDir(origin, name));
}

/** With `home`, only the skill's kept HOME goes, for every caller. The skill may then be given by its path. */
export async function removeSkill(
  runtime: Runtime,
  raw: string,
  options: ActorOptions & { version?: string; home?: boolean } = {},
): Promise<SkillVersions> {
  validateOptions({ ...actorShape, version: labelSchema, home: z.boolean() }, options, 'remove(name, options)');
  const { store } = runtime.services;
  if (!options.home) {
    removeVersions(store, normalizeSkillName(raw), options);
    return describeVersions(store, normalizeSkillName(raw));
  }
  const {
    skill: { name },
    origin,
  } = await runtime.inspect(raw, { byName: store.versions.getRelease(normalizeSkillName(raw)) !== undefined });
  store.removeDir(store.homeDir(origin, name));
  store.versions.log(name, { action: 'remove', digest: null, note: 'only its HOME', by: actorName(options) });
  return describeVersions(store, name);
}
