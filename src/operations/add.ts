/** Implements `add`: stores a copy of a skill as a new version and reviews it statically, without running it. */
import { join, relative } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod/mini';
import { type FetchedSource, fetchSource } from '../catalog/sources.ts';
import { invalidInput } from '../errors.ts';
import { diffStoredFiles } from '../review/diff.ts';
import type { Review } from '../review/report.ts';
import { reviewSkill } from '../review/review.ts';
import { validateOptions } from '../runtime/call.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { Skill } from '../skill/skill.ts';
import { foldName, isSkillName } from '../skill-name.ts';
import {
  assertUnchanged,
  discoverOriginals,
  findSourceSkills,
  loadSourceSkill,
  requireAll,
  type SourceSkill,
} from './source-skills.ts';
import { type StagedVersion, stageVersion } from './stage-version.ts';
import { type ActorOptions, actorShape, requireText, signalSchema } from './validation.ts';

export interface AddOptions extends ActorOptions {
  /** A git branch, tag or commit. */
  ref?: string;
  /** The skill's folder inside the source. */
  path?: string;
  /** Stores the skill as `qualifier:name`, so that it can be called beside one of the same name. */
  qualifier?: string;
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
  /** With `addAll`, the sources of different skills of this name that were not stored. */
  passedOver: string[];
  /** Whether calls now use this version. Only a skill's first version is active without being promoted. */
  isActive: boolean;
  /** The static review. If the skill has an active version, the review's `changes` compares the two. */
  review: Review;
  /** The differences from the active version. Null for a skill's first version. */
  changes: { digest: string; added: string[]; removed: string[]; changed: string[]; fields: string[] } | null;
}

type SelectedSkill = SourceSkill & { passedOver?: string[] };

const qualifierSchema = z.string().check(
  z.maxLength(64),
  z.refine((text) => isSkillName(foldName(text)), 'must be letters, digits, ".", "_" and "-"'),
);

async function loadSingleSkill(fetched: FetchedSource): Promise<SourceSkill> {
  const [path = '', ...others] = discoverOriginals(fetched);
  if (others.length === 0) return loadSourceSkill(fetched, path);
  const paths = [path, ...others].map((found) => relative(fetched.path, found));
  const hint = `Pass --all, or pick one with the path option (--path): ${paths.slice(0, 30).join(', ')}${paths.length > 30 ? ', …' : '.'}`;
  throw invalidInput(`${fetched.origin} contains ${paths.length} skills.`, hint, { paths });
}

function listChangedFields({ manifest: { fields: before } }: Skill, { manifest: { fields: after } }: Skill): string[] {
  return Object.keys({ ...before, ...after }).filter((key) => !isDeepStrictEqual(before[key], after[key]));
}

/** Returns what the review says about the version, which has not been stored yet. */
async function describeVersion(
  runtime: Runtime,
  { skill, origin, revision, passedOver = [] }: SelectedSkill,
  signal: AbortSignal,
): Promise<Omit<AddResult, 'isActive'>> {
  const { versions, skillCopies } = runtime.services.store;
  const { name, digest, location, manifest } = skill;
  const review = (path: string) => reviewSkill(path, { runtime, mode: 'static', options: { signal } });
  // The source is reviewed, because its dot-files say something about its author even though they are not stored.
  const reviewed = { ...(await review(location.folder ?? location.file)).review, folder: origin };
  assertUnchanged(skill, reviewed);
  const active = versions.get(name, versions.getRelease(name)?.active ?? '');
  const old = active && (await review(join(skillCopies.dir, active.path)).catch(() => undefined));
  const added = { name, version: manifest.version, digest, source: origin, revision, passedOver };
  if (!old?.skill) return { ...added, review: reviewed, changes: null };
  const changes = diffStoredFiles({ review: old.review, skill: old.skill }, { review: reviewed, skill });
  const fields = listChangedFields(old.skill, skill);
  const summary = changes.files && { digest: old.skill.digest, ...changes.files, fields };
  return { ...added, review: { ...reviewed, changes }, changes: summary };
}

/** Stores all of the skills that `select` finds in the source, or none. */
async function addSelected(
  runtime: Runtime,
  source: string,
  options: AddOptions,
  select: (fetched: FetchedSource) => Promise<SelectedSkill[]>,
): Promise<AddResult[]> {
  const shape = {
    ...actorShape,
    ref: z.string(),
    path: z.string(),
    qualifier: qualifierSchema,
    replace: z.boolean(),
    signal: signalSchema,
  };
  validateOptions(shape, options, 'add(source, options)');
  const { ref, path: subfolder, signal = new AbortController().signal } = options;
  await using resources = new AsyncDisposableStack();
  const fetched = resources.use(await fetchSource(requireText(source, 'The source'), { ref, subfolder, signal }));
  const pending: { staged: StagedVersion; described: Omit<AddResult, 'isActive'> }[] = [];
  for (const selected of await select(fetched)) {
    const name = [...(options.qualifier ? [foldName(options.qualifier)] : []), selected.skill.name].join(':');
    const found = { ...selected, skill: { ...selected.skill, name } };
    const staged = resources.use(await stageVersion(runtime.services, found, { ...options, action: 'add' }));
    pending.push({ staged, described: await describeVersion(runtime, found, signal) });
    signal.throwIfAborted();
  }
  return runtime.services.store.database.durableTransaction(() =>
    pending.map(({ staged, described }) => ({ ...described, isActive: staged.commit() })),
  );
}

export async function addSkill(runtime: Runtime, source: string, options: AddOptions = {}): Promise<AddResult> {
  const [added] = await addSelected(runtime, source, options, async (fetched) => [await loadSingleSkill(fetched)]);
  return added as AddResult;
}

export const addAllSkills = (runtime: Runtime, source: string, options: AddOptions = {}): Promise<AddResult[]> =>
  addSelected(runtime, source, options, async (fetched) => {
    const contents = await findSourceSkills(fetched);
    const others = Map.groupBy(contents.duplicates ?? [], ({ skill }) => skill.name);
    return requireAll(contents).map((found) => ({
      ...found,
      passedOver: others.get(found.skill.name)?.map(({ origin }) => origin),
    }));
  });
