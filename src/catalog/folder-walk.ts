/** Walks the skills folders once, and reads the manifest of each skill that has changed since the last walk. */
import { type Dirent, existsSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describeCause } from '../errors.ts';
import { isWithin } from '../paths.ts';
import { listNames } from '../policy/effective.ts';
import { FileStamps } from '../skill/file-stamps.ts';
import { LAUNCHER_MARKER } from '../skill/launcher-marker.ts';
import { isDefaultEntry, SCRIPT_EXTENSION } from '../skill/skill.ts';
import { type CatalogEntry, type CatalogProblem, readManifestSummary, toCatalogProblem } from './entry.ts';
import { listQualifiedNames } from './qualified-names.ts';
import {
  findReasonToSkip,
  findSkillsBelow,
  hasManifest,
  isNeverSearched,
  readEntries,
  type SkippedPath,
} from './skipped.ts';

export type ScanResult = { entry: CatalogEntry; problem?: undefined } | { entry?: undefined; problem: CatalogProblem };

/** What is below a skill's folder. The paths are relative to it. */
interface Contents {
  nested: string[];
  unsearched: SkippedPath[];
}

export type CachedScanResult = ScanResult & Contents & { stamps: FileStamps; key: string };

interface Place {
  root: string;
  /** The path by which the walk got here. */
  listedPath: string;
  /** Undefined for a root or a link. */
  realPath?: string;
  depth: number;
  /** In another skill, in a dot-folder or deeper than `PRIMARY_DEPTH`. There, only a manifest makes a skill. */
  isSecondary: boolean;
  /** The names and the real paths of the skills above. */
  parents: string[];
  parentPaths: string[];
}

const PRIMARY_DEPTH = 6;
const MAX_VISITED_PATHS = 100_000;
const TOO_MANY_FOLDERS = `the search stopped after ${MAX_VISITED_PATHS} folders`;

/** Finds the nearest folders with a manifest below a skill. Links lead only to the skill's own files, and are left out. */
function* searchSkill(folder: string, stamps: FileStamps): Generator<void, Contents> {
  const contents: Contents = { nested: [], unsearched: [] };
  const pending = [''];
  for (const path of pending) {
    const dir = join(folder, path);
    try {
      stamps.record(dir);
      const reason = path && findReasonToSkip(dir);
      const entries = reason ? [] : readEntries(dir);
      if (reason) contents.unsearched.push({ path, reason });
      else if (path && hasManifest(entries)) contents.nested.push(path);
      else if (pending.length > MAX_VISITED_PATHS) contents.unsearched.push({ path, reason: TOO_MANY_FOLDERS });
      else
        for (const each of entries)
          if (each.isDirectory() && !isNeverSearched(each.name)) pending.push(join(path, each.name));
    } catch (error) {
      contents.unsearched.push({ path, reason: describeCause(error) });
    }
    yield;
  }
  return contents;
}

function readSkill(
  path: string,
  { root, listedPath, isSecondary, parents, parentPaths }: Place,
  stamps: FileStamps,
): ScanResult {
  try {
    const summary = readManifestSummary(path, stamps);
    const aliases = [...summary.aliases, ...listQualifiedNames(summary.name, root, listedPath, path)];
    return {
      entry: {
        ...summary,
        aliases,
        parents,
        parentPaths,
        kind: 'folder',
        path,
        isSecondary,
        sources: [path, listedPath],
      },
    };
  } catch (error) {
    return { problem: toCatalogProblem(path, error) };
  }
}

export class FolderWalk {
  /** Keyed by real path. */
  readonly results = new Map<string, CachedScanResult>();
  /** The stamps of the folders that contain skills, which change when a skill is added or removed. */
  readonly #stamps = new FileStamps();
  readonly #roots: string[];
  readonly #missingRoots: string[];
  readonly #visited = new Set<string>();
  readonly #secondaryPlaces: Place[] = [];
  readonly #unsearched: SkippedPath[] = [];
  readonly #links: { path: string; target: string }[] = [];
  #previous: ReadonlyMap<string, CachedScanResult> = new Map();

  constructor(roots: string[]) {
    this.#missingRoots = roots.filter((root) => !existsSync(root));
    this.#roots = roots.filter((root) => !this.#missingRoots.includes(root));
  }

  /** False if a skill may have been added or removed, other than inside another skill. */
  isCurrent(): boolean {
    return this.#stamps.areUnchanged() && !this.#missingRoots.some(existsSync);
  }

  /**
   * Yields often, so that the event loop can run. `previous` has the earlier results whose files are unchanged. A skill
   * that a link also leads to counts in its primary place.
   */
  *run(previous: ReadonlyMap<string, CachedScanResult>): Generator<void> {
    this.#previous = previous;
    for (const root of this.#roots)
      yield* this.#visit({ root, listedPath: root, depth: 0, isSecondary: false, parents: [], parentPaths: [] });
    for (const place of this.#secondaryPlaces) yield* this.#visit(place);
    this.#previous = new Map();
  }

  /** Lists the skills that the walk has left out, and the links that it has not followed. */
  async listSkipped(): Promise<SkippedPath[]> {
    const inSkills = [...this.results].flatMap(([folder, { unsearched }]) =>
      unsearched.map(({ path, reason }) => ({ path: join(folder, path), reason })),
    );
    const unsearched = await findSkillsBelow([...this.#unsearched, ...inSkills]);
    const links = this.#links.flatMap(({ path, target }) => {
      const { entry, problem } = this.results.get(target) ?? {};
      if (entry?.sources.includes(path)) return [];
      if (entry || problem) return { path, reason: `it is a link to ${target}, which is listed` };
      const isSearched = this.#visited.has(target) || this.results.keys().some((skill) => isWithin(skill, target));
      return isSearched ? [] : { path, reason: 'a link is followed only if it points directly at a skill' };
    });
    return [...unsearched.filter(({ path }) => !this.results.has(path)), ...links];
  }

  *#visit(place: Place): Generator<void> {
    const { listedPath, realPath, depth, isSecondary } = place;
    const isLink = depth > 0 && !realPath;
    let path = listedPath;
    try {
      if (!realPath) this.#stamps.record(listedPath);
      path = realPath ?? realpathSync.native(listedPath);
      const key = JSON.stringify(place);
      const cached = this.#previous.get(path);
      const isCached = cached?.key === key;
      const stats = isCached && !isLink ? undefined : statSync(path);
      if (isLink && stats?.isDirectory()) this.#links.push({ path: listedPath, target: path });
      if (this.#visited.has(path)) return;
      if (this.#visited.size >= MAX_VISITED_PATHS)
        return void this.#unsearched.push({ path, reason: TOO_MANY_FOLDERS });
      if (isCached) return yield this.#add(path, place, cached);

      const entries = stats?.isDirectory() ? readEntries(path) : undefined;
      if (entries?.some(({ name }) => name === LAUNCHER_MARKER)) {
        this.#visited.add(path);
        return void this.#unsearched.push({ path, reason: 'it is the launcher copy of an installed skill' });
      }
      const hasEntry = entries
        ? depth > 0 && entries.some(({ name }) => isDefaultEntry(name))
        : depth <= 1 && stats?.isFile() && SCRIPT_EXTENSION.test(path);
      if ((hasEntry && !isSecondary) || (entries && hasManifest(entries))) {
        const stamps = new FileStamps({ mayWatch: true });
        const result = readSkill(path, place, stamps);
        const contents = entries ? yield* searchSkill(path, stamps) : { nested: [], unsearched: [] };
        return yield this.#add(path, place, { ...result, ...contents, stamps, key });
      }
      if (!entries || isLink) return;
      this.#visited.add(path);
      this.#stamps.record(path);
      // List the folder again after recording its stamp, so that no change between the two can be missed.
      for (const entry of readEntries(path)) yield* this.#visitChild(path, place, entry);
    } catch (error) {
      const contents = { nested: [], unsearched: [] };
      this.results.set(path, {
        ...contents,
        stamps: new FileStamps(),
        key: '',
        problem: toCatalogProblem(path, error),
      });
    }
  }

  *#visitChild(dir: string, parent: Place, entry: Dirent): Generator<void> {
    const { name } = entry;
    const [path, isHidden] = [join(dir, name), name.startsWith('.')];
    const isFolder = entry.isDirectory() || entry.isSymbolicLink();
    if (isNeverSearched(name) || (!isFolder && (parent.depth > 0 || isHidden))) return;
    if (isHidden) this.#stamps.record(path);
    const reason = findReasonToSkip(path);
    if (reason) return void this.#unsearched.push({ path, reason });
    const place = {
      ...parent,
      listedPath: join(parent.listedPath, name),
      realPath: entry.isSymbolicLink() ? undefined : path,
      depth: parent.depth + 1,
    };
    if (!place.isSecondary && (isHidden || place.depth > PRIMARY_DEPTH))
      this.#secondaryPlaces.push({ ...place, isSecondary: true });
    else yield* this.#visit(place);
  }

  #add(path: string, place: Place, result: CachedScanResult): void {
    this.#visited.add(path);
    this.results.set(path, result);
    if (result.nested.length === 0) return;
    const parents = listNames(result.entry ?? { name: result.problem.name, parents: place.parents });
    const parentPaths = [...place.parentPaths, path];
    for (const nested of result.nested) {
      const paths = { listedPath: join(place.listedPath, nested), realPath: join(path, nested) };
      this.#secondaryPlaces.push({
        root: place.root,
        ...paths,
        depth: place.depth + 1,
        isSecondary: true,
        parents,
        parentPaths,
      });
    }
  }
}
