/** Removes an added skill, one of its versions, or a skill's persistent HOME directory. */
import * as z from 'zod/mini';
import { requireVersion, shortDigest } from '../catalog/rollout.ts';
import { invalidInput } from '../errors.ts';
import { labelSchema, validateOptions } from '../runtime/call.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { Store } from '../store/store.ts';
import { describeVersions, requireRelease, type SkillVersions } from './releases.ts';
import { type ActorOptions, actorName, actorShape, normalizeSkillName } from './validation.ts';

export function removeVersions(store: Store, name: string, options: ActorOptions & { version?: string }): void {
  const { versions, skillCopies } = store;
  const removed = store.database.durableTransaction(() => {
    const release = requireRelease(store, name);
    const single = options.version === undefined ? undefined : requireVersion(store, name, options.version);
    if (single && [release.active, release.canary].includes(single.digest)) {
      const hint = 'Promote another version or roll back first, or remove the whole skill.';
      throw invalidInput(`${shortDigest(single.digest)} is getting calls of ${name}.`, hint);
    }
    const all = single ? [single] : versions.list(name);
    const installed = store.installs.list(name).find(({ digest }) => all.some((each) => each.digest === digest));
    if (installed)
      throw invalidInput(`${name} is installed for an agent, in ${installed.path}.`, 'Run `sandbox uninstall` first.');
    for (const version of all) {
      versions.remove(version);
      store.approvals.forget(version.digest);
    }
    if (single)
      versions.setRelease({ ...release, earlier: release.earlier.filter((digest) => digest !== single.digest) });
    // If the added skill replaced one in a skills folder, that one becomes callable again, so it must stay disabled.
    else if (release.replaces.length === 0) versions.setDisabled(name, false);
    versions.log(name, { action: 'remove', digest: single?.digest ?? null, note: null, by: actorName(options) });
    return all;
  });
  // Files are deleted after the commit, so that a crash leaves unused files instead of a version without files.
  store.database.transaction(() => {
    for (const { path } of removed) if (!versions.usesPath(path)) skillCopies.remove(path);
  });
  for (const { origin } of removed)
    if (!versions.list(name).some((other) => other.origin === origin)) store.removeDir(store.homeDir(origin, name));
}

/** With `home`, removes only the skill's persistent HOME, for all callers. The skill may then also be given by path. */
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
  const byName = store.versions.getRelease(normalizeSkillName(raw)) !== undefined;
  const { skill, origin } = await runtime.inspect(raw, { byName });
  store.removeDir(store.homeDir(origin, skill.homeName));
  store.versions.log(skill.name, { action: 'remove', digest: null, note: 'only its HOME', by: actorName(options) });
  return describeVersions(store, skill.name);
}
