/** Removes an added skill, one of its versions, or what a skill has kept. */
import * as z from 'zod/mini';
import { shortDigest, versionNamed } from '../catalog/rollout.ts';
import { SandboxError } from '../errors.ts';
import { labelSchema, validateOptions } from '../runtime/call.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { Store } from '../store/store.ts';
import { type Signed, signed, toSkillName, whoIs } from './given.ts';
import { describe, releaseOf, type SkillVersions } from './releases.ts';

function removeVersions(store: Store, name: string, options: Signed & { version?: string }): void {
  const { versions, content } = store;
  const gone = store.database.synced(() => {
    const release = releaseOf(store, name);
    const one = options.version === undefined ? undefined : versionNamed(store, name, options.version);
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
    versions.log(name, { action: 'remove', digest: one?.digest ?? null, note: null, by: whoIs(options) });
    return all;
  });
  // After the commit, so that a crash leaves a spare copy rather than a version with none.
  store.database.transaction(() => {
    for (const { path } of gone) if (!versions.usesPath(path)) content.remove(path);
  });
  for (const { origin } of gone)
    if (!versions.of(name).some((kept) => kept.origin === origin)) store.removeFolder(store.homeFolder(origin, name));
}

/** With `home`, only the skill's kept HOME goes, for every caller. The skill may then be given by its path. */
export async function remove(
  runtime: Runtime,
  written: string,
  options: Signed & { version?: string; home?: boolean } = {},
): Promise<SkillVersions> {
  validateOptions({ ...signed, version: labelSchema, home: z.boolean() }, options, 'remove(name, options)');
  const { store } = runtime.services;
  if (!options.home) {
    removeVersions(store, toSkillName(written), options);
    return describe(store, toSkillName(written));
  }
  const {
    skill: { name },
    origin,
  } = await runtime.inspect(written, { byName: store.versions.release(toSkillName(written)) !== undefined });
  store.removeFolder(store.homeFolder(origin, name));
  store.versions.log(name, { action: 'remove', digest: null, note: 'only its HOME', by: whoIs(options) });
  return describe(store, name);
}
