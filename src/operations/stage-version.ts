/** Stores a skill as a version in the catalog, in two steps, so that several can be stored in one transaction. */
import { SandboxError } from '../errors.ts';
import type { RuntimeServices } from '../runtime/services.ts';
import { SkillLoader } from '../skill/loader.ts';
import type { Store } from '../store/store.ts';
import type { SourceSkill } from './source-skills.ts';
import { type ActorOptions, actorName } from './validation.ts';

export interface StagedVersion extends AsyncDisposable {
  /** Call this in a transaction. Returns whether the version is the active one. */
  commit(): boolean;
}

interface StageOptions extends ActorOptions {
  action: 'add' | 'install';
  /** Allows the skill to take over a name that the catalog has from another source. */
  replace?: boolean;
  /** The skills in these folders are about to be replaced by launcher copies, and so do not claim the name. */
  adoptedPaths?: string[];
}

/** Callers identify a skill only by its name, so a different source must not silently supply its next version. */
function requireSameSource(
  { versions }: Store,
  name: string,
  origin: string,
  folderPaths: string[],
  action: StageOptions['action'],
): void {
  const latest = versions.list(name).at(-1)?.origin ?? origin;
  const replaced = versions.getRelease(name)?.replaces ?? [];
  const other = [latest, ...folderPaths.filter((path) => !replaced.includes(path))].find((known) => known !== origin);
  if (other === undefined) return;
  const message = `The catalog has a skill named ${name} from ${other}, and this one is from ${origin}. Nothing was added.`;
  const hint =
    'To replace it, set the replace option (--replace). Copies that are installed elsewhere keep their version.';
  const alternative = action === 'add' ? ' To keep both, set the qualifier option (--qualifier WORD).' : '';
  throw new SandboxError('PERMISSION_DENIED', message, hint + alternative, { known: other });
}

export async function stageVersion(
  { store, catalog }: RuntimeServices,
  { skill, origin, revision }: SourceSkill,
  options: StageOptions,
): Promise<StagedVersion> {
  const { versions, skillCopies } = store;
  const { name, digest, manifest } = skill;
  const { action, replace, adoptedPaths = [] } = options;
  const folderPaths = (await catalog.findPathsByName(name)).filter((path) => !adoptedPaths.includes(path));
  // An install needs only the content, so a version that is stored already keeps its source.
  const isReused = () => action === 'install' && versions.get(name, digest) !== undefined;
  const checkSource = () => replace || isReused() || requireSameSource(store, name, origin, folderPaths, action);
  checkSource();

  await using cleanup = new AsyncDisposableStack();
  const draft = cleanup.use(await skillCopies.stage(skill));
  if ((await new SkillLoader().load(draft.stagedPath)).digest !== digest) {
    const hint = 'Check for file names that differ only in letter case.';
    throw new SandboxError('INVALID_SKILL', "The stored copy differs from the skill's files.", hint);
  }

  function commit(): boolean {
    checkSource();
    const by = actorName(options);
    const firstRelease = { name, active: digest, canary: null, share: null, earlier: [], replaces: [] };
    const release = versions.getRelease(name) ?? firstRelease;
    draft.commit();
    if (isReused()) return release.active === digest;
    const isKnown = versions.get(name, digest)?.origin === origin && versions.list(name).at(-1)?.origin === origin;
    const { version } = manifest;
    if (!isKnown)
      versions.put({ name, digest, origin, revision, path: draft.path, version, addedBy: by, addedAt: Date.now() });
    versions.setRelease({ ...release, replaces: [...new Set([...release.replaces, ...folderPaths])] });
    versions.log(name, { action, digest, note: `from ${origin}`, by });
    return release.active === digest;
  }
  const kept = cleanup.move();
  return { commit, [Symbol.asyncDispose]: () => kept.disposeAsync() };
}
