/** Implements `add`: stores a copy of a skill as a new version and reviews it statically, without running it. */
import { join, relative } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod/mini';
import { type FetchedSource, fetchSource } from '../catalog/sources.ts';
import { invalidInput, SandboxError } from '../errors.ts';
import { diffReviews } from '../review/diff.ts';
import { discoverSkills } from '../review/discover.ts';
import type { Review } from '../review/report.ts';
import { reviewSkill } from '../review/review.ts';
import { validateOptions } from '../runtime/call.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { SkillLoader } from '../skill/loader.ts';
import { isManifestName } from '../skill/manifest.ts';
import type { Skill } from '../skill/skill.ts';
import type { Store } from '../store/store.ts';
import { type ActorOptions, actorName, actorShape, requireText, signalSchema } from './validation.ts';

export interface AddOptions extends ActorOptions {
  /** A git branch, tag or commit. */
  ref?: string;
  /** The skill's folder inside the source. */
  path?: string;
  /** Allows the skill to take over a name that the catalog already has from another source. */
  replace?: boolean;
  signal?: AbortSignal;
}

export interface AddResult {
  name: string;
  version: string | null;
  digest: string;
  source: string;
  /** The git commit. */
  revision: string | null;
  /** Whether calls now use this version. Only a skill's first version is active without being promoted. */
  isActive: boolean;
  /** The static review. If the skill has an active version, the review's `changes` compares the two. */
  review: Review;
  /** The differences from the active version. Null for a skill's first version. */
  changes: { digest: string; added: string[]; removed: string[]; changed: string[]; fields: string[] } | null;
}

async function loadSingleSkill(fetched: FetchedSource): Promise<{ skill: Skill; origin: string }> {
  const [path = '', ...others] = discoverSkills(fetched.path);
  if (others.length > 0) {
    const paths = [path, ...others].map((found) => relative(fetched.path, found));
    const hint = `Pick one with the path option (--path): ${paths.slice(0, 30).join(', ')}${paths.length > 30 ? ', …' : '.'}`;
    throw invalidInput(`${fetched.origin} contains ${paths.length} skills.`, hint, { paths });
  }
  const skill = await new SkillLoader().load(path);
  const { folder } = skill.location;
  const hint = 'A skill has a SKILL.md, a skill.yaml, or an entry script such as index.js.';
  if (!skill.entry && !skill.snapshot.files.keys().some(isManifestName))
    throw new SandboxError('INVALID_SKILL', `${fetched.origin} holds no skill.`, hint);
  // If the source is a script inside a skill, the whole skill is added.
  if (folder !== undefined && fetched.path === fetched.origin) return { skill, origin: folder };
  return { skill, origin: [fetched.origin, relative(fetched.path, path)].filter(Boolean).join('/') };
}

/** Any other file, such as a dot-file, would look new in every version. */
const selectStoredFiles = (review: Review, { snapshot }: Skill): Review => ({
  ...review,
  files: review.files.filter(({ path }) => snapshot.files.has(path)),
});

function listChangedFields({ manifest: { fields: before } }: Skill, { manifest: { fields: after } }: Skill): string[] {
  return Object.keys({ ...before, ...after }).filter((key) => !isDeepStrictEqual(before[key], after[key]));
}

/** Callers identify a skill only by its name, so a different source must not silently supply its next version. */
function requireSameSource({ versions }: Store, name: string, origin: string, folderPaths: string[]): void {
  const latest = versions.list(name).at(-1)?.origin ?? origin;
  const replaced = versions.getRelease(name)?.replaces ?? [];
  const other = [latest, ...folderPaths.filter((path) => !replaced.includes(path))].find((known) => known !== origin);
  if (other === undefined) return;
  const message = `The catalog has a skill named ${name} from ${other}, and this one is from ${origin}. Nothing was added.`;
  const hint = 'To replace it, set the replace option (--replace).';
  throw new SandboxError('PERMISSION_DENIED', message, hint, { known: other });
}

export async function addSkill(runtime: Runtime, source: string, options: AddOptions = {}): Promise<AddResult> {
  const shape = { ...actorShape, ref: z.string(), path: z.string(), replace: z.boolean(), signal: signalSchema };
  validateOptions(shape, options, 'add(source, options)');
  const { store, catalog } = runtime.services;
  const { versions, skillCopies } = store;
  const { ref, path: subfolder, signal = new AbortController().signal } = options;
  const review = (path: string) => reviewSkill(path, { runtime, mode: 'static', options: { signal } });

  await using fetched = await fetchSource(requireText(source, 'The source'), { ref, subfolder, signal });
  const { skill, origin } = await loadSingleSkill(fetched);
  const { name, digest } = skill;
  const folderPaths = await catalog.findPathsByName(name);
  const checkSource = () => options.replace || requireSameSource(store, name, origin, folderPaths);
  checkSource();

  await using draft = await skillCopies.stage(skill);
  if ((await new SkillLoader().load(draft.stagedPath)).digest !== digest) {
    const hint = 'Check for file names that differ only in letter case.';
    throw new SandboxError('INVALID_SKILL', "The stored copy differs from the skill's files.", hint);
  }
  // The source is reviewed, because its dot-files say something about its author even though they are not stored.
  const { location } = skill;
  const reviewed = { ...(await review(location.folder ?? location.file)).review, folder: origin };
  if (reviewed.digest !== digest) {
    const hint = 'Add it again once nothing is writing to the skill.';
    throw new SandboxError('INVALID_SKILL', 'The skill changed while it was being added.', hint);
  }
  const active = versions.get(name, versions.getRelease(name)?.active ?? '');
  const old = active && (await review(join(skillCopies.dir, active.path)).catch(() => undefined));
  signal.throwIfAborted();

  const [by, revision, { version }] = [actorName(options), fetched.revision ?? null, skill.manifest];
  const isActive = store.database.durableTransaction(() => {
    checkSource();
    const firstRelease = { name, active: digest, canary: null, share: null, earlier: [], replaces: [] };
    const release = versions.getRelease(name) ?? firstRelease;
    const isKnown = versions.get(name, digest)?.origin === origin && versions.list(name).at(-1)?.origin === origin;
    draft.commit();
    if (!isKnown)
      versions.put({ name, digest, origin, revision, path: draft.path, version, addedBy: by, addedAt: Date.now() });
    versions.setRelease({ ...release, replaces: [...new Set([...release.replaces, ...folderPaths])] });
    versions.log(name, { action: 'add', digest, note: `from ${origin}`, by });
    return release.active === digest;
  });
  const added = { name, version, digest, source: origin, revision, isActive };
  if (!old?.skill) return { ...added, review: reviewed, changes: null };
  const changes = diffReviews(selectStoredFiles(old.review, old.skill), selectStoredFiles(reviewed, skill));
  const fields = listChangedFields(old.skill, skill);
  const summary = changes.files && { digest: old.skill.digest, ...changes.files, fields };
  return { ...added, review: { ...reviewed, changes }, changes: summary };
}
