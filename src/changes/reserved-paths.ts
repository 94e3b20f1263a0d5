/** Finds the host paths that no call may write, because a file there would change what a later call runs or may do. */
import { readdirSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import type { FileSource, ImportRequest } from '../broker/files/import-files.ts';
import { tryOrUndefined } from '../errors.ts';
import { defaultStateDir, foldFileName, isWithin, PACKAGE_ROOT, requireFromBin, resolveRealPath } from '../paths.ts';
import { matchesSource } from '../policy/effective.ts';
import type { Policy } from '../policy/policy.ts';
import { isManifestName } from '../skill/manifest.ts';
import type { Store } from '../store/store.ts';
import type { ReservedPaths } from './permissions.ts';

/** Says where a sandbox keeps its policy, secrets, state and skills. */
interface SandboxSetup {
  policy: Policy;
  store: Pick<Store, 'dir' | 'filesDir'>;
  skillDirs: string[];
}

export const NOTHING_RESERVED: ReservedPaths = { has: () => false, hasBelow: () => false };

const listNames = (dir: string): string[] => tryOrUndefined(() => readdirSync(dir)) ?? [];

/** Returns a test of whether a path is in any skill's directory. A manifest among `ignoredFiles` does not count. */
function createSkillDirMatcher(ignoredFiles: Set<string>): (path: string) => boolean {
  const cache = new Map<string, { isSkill: boolean; isEmpty: boolean }>();
  const inspectDir = (dir: string) => {
    const cached = cache.get(dir);
    if (cached) return cached;
    const names = listNames(dir);
    const counts = (name: string) => !ignoredFiles.has(join(dir, name));
    const found = { isSkill: names.filter(isManifestName).some(counts), isEmpty: !names.some(counts) };
    cache.set(dir, found);
    return found;
  };
  const isInSkill = (path: string): boolean =>
    path !== dirname(path) && (inspectDir(dirname(path)).isSkill || isInSkill(dirname(path)));
  // A new manifest would turn the files that are already in its directory into a skill.
  return (path) =>
    isInSkill(path) || (isManifestName(foldFileName(basename(path))) && !inspectDir(dirname(path)).isEmpty);
}

/** Matches each of `paths` both as it is written and with its symbolic links resolved. */
async function createPathMatcher(
  paths: string[],
  globs: { base: string; glob: string }[] = [],
): Promise<ReservedPaths> {
  const bases = new Set([...paths.map((path) => resolve(path)), ...(await Promise.all(paths.map(resolveRealPath)))]);
  const patterns = [...bases.values().map((base) => ({ base, glob: '' })), ...globs].map(({ base, glob }) => ({
    base: foldFileName(base),
    glob: foldFileName(glob),
    prefix: base && resolve(foldFileName(base)),
  }));
  return {
    has(path) {
      const folded = foldFileName(path);
      const normalized = resolve(folded);
      // Comparing the prefix is far cheaper, and rules out almost every path.
      return patterns.some((pattern) => normalized.startsWith(pattern.prefix) && matchesSource(pattern, folded));
    },
    hasBelow: (dir) => patterns.some(({ base }) => base !== '' && isWithin(foldFileName(dir), base)),
  };
}

export const listPrivatePaths = ({ policy, store }: SandboxSetup): string[] => [
  defaultStateDir(),
  store.dir,
  ...[...policy.secrets.values()].flatMap(({ from }) => (from.kind === 'file' ? [from.path] : [])),
];

/** The command runs the programs and the compiled code in these. A user with no home folder has neither. */
function listCacheDirs(): string[] {
  const cache = requireFromBin<Record<'cacheDir' | 'codeCacheDir', () => string>>('cache.js');
  return [cache.cacheDir, cache.codeCacheDir].flatMap((find) => tryOrUndefined(find) ?? []);
}

/** Matches the state, the secrets, the skill directories, the policy and the sandbox's own code. */
function findSandboxPaths(setup: SandboxSetup, extraPaths: string[] = []): Promise<ReservedPaths> {
  const { policy, skillDirs } = setup;
  const code = ['bin', 'dist', 'policies', 'node_modules', 'package.json'].map((name) => join(PACKAGE_ROOT, name));
  const sources = policy.rules.flatMap(({ source = [] }) => source);
  return createPathMatcher(
    [...listPrivatePaths(setup), ...skillDirs, ...code, ...listCacheDirs(), ...policy.files, ...extraPaths],
    sources,
  );
}

/** The server keeps its callers' files inside the state directory. Nothing there is ever run or read as a policy. */
export const isServerFilesDir = ({ store }: SandboxSetup, from: FileSource | undefined): boolean =>
  from !== undefined && isWithin(store.filesDir(), from.dir);

/** `extraPaths` are reserved too, such as the skill that ran. `ownFiles` were saved by the change set in question. */
export async function findReservedPaths(
  setup: SandboxSetup,
  extraPaths: string[] = [],
  ownFiles: string[] = [],
): Promise<ReservedPaths> {
  const sandboxPaths = await findSandboxPaths(setup, extraPaths);
  const isInSkill = createSkillDirMatcher(new Set(ownFiles));
  return { has: (path) => isInSkill(path) || sandboxPaths.has(path), hasBelow: sandboxPaths.hasBelow };
}

/**
 * Adds to a call's input files the test of what to leave out. A project directory may contain the state or a secret. A
 * caller that is confined to one directory must not read the policy or the skills either.
 */
export async function selectInputFiles(
  setup: SandboxSetup,
  { files, fileSource }: { files: string[]; fileSource?: FileSource },
): Promise<ImportRequest> {
  if (files.length === 0 || isServerFilesDir(setup, fileSource)) return { files, fileSource };
  if (fileSource) return { files, fileSource, isWithheld: (await findSandboxPaths(setup)).has };
  const privatePaths = await createPathMatcher(listPrivatePaths(setup));
  // The operator may still pass a private path by naming it directly.
  const named = (await Promise.all(files.map(resolveRealPath))).filter(privatePaths.has);
  const isWithheld = (source: string) => privatePaths.has(source) && !named.some((path) => isWithin(path, source));
  return { files, fileSource, isWithheld };
}
