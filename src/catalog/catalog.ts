/** Every skill that has a name: those in folders, those that were added, and the host's own functions. */
import { join } from 'node:path';
import { SandboxError } from '../errors.ts';
import { matchesAnyGlob } from '../policy/effective.ts';
import { FileStamps } from '../skill/file-stamps.ts';
import type { SkillLoader } from '../skill/loader.ts';
import type { Skill } from '../skill/skill.ts';
import { forEachCooperatively } from '../skill/snapshot.ts';
import type { Store } from '../store/store.ts';
import type { StoredVersion } from '../store/versions.ts';
import { type CatalogEntry, type CatalogProblem, readManifestSummary, toCatalogProblem } from './entry.ts';
import { FolderScanner, type ScanResult } from './folder-scanner.ts';
import type { SearchIndex } from './search.ts';

export interface CatalogContents {
  /** By name, in order. */
  entries: ReadonlyMap<string, CatalogEntry>;
  problems: CatalogProblem[];
}

function duplicateNameProblem(name: string, entries: CatalogEntry[]): CatalogProblem {
  const paths = entries.map(({ kind, sources }) => (kind === 'added' ? `${sources[0]} (added)` : sources[0]));
  const message = `More than one skill is named ${name}, so none of them runs by that name: ${paths.join(' and ')}.`;
  return { name, paths, message, hint: 'Rename or remove all but one.' };
}

function mergeScanResults(allResults: ScanResult[], only: string[] | undefined): CatalogContents {
  const results = only
    ? allResults.filter(({ entry, problem }) => matchesAnyGlob(only, (entry ?? problem).name))
    : allResults;
  const problems = results.flatMap(({ problem }) => problem ?? []);
  const entries = new Map<string, CatalogEntry>();
  const byName = Map.groupBy(
    results.flatMap(({ entry }) => entry ?? []),
    ({ name }) => name,
  );
  for (const name of [...byName.keys()].sort()) {
    const all = byName.get(name) ?? [];
    const replaced = all.flatMap((entry) => (entry.kind === 'added' ? entry.replaces : []));
    const [first, ...others] = all.filter((entry) => entry.kind !== 'folder' || !replaced.includes(entry.path));
    if (first && others.length === 0) entries.set(name, first);
    else problems.unshift(duplicateNameProblem(name, all));
  }
  return { entries, problems };
}

export class Catalog {
  readonly #store: Store;
  readonly #loader: SkillLoader;
  readonly #scanner: FolderScanner;
  readonly #only: string[] | undefined;
  readonly #hostFunctions = new Map<string, CatalogEntry>();
  #added = { revision: 0, results: new Map<string, ScanResult>() };
  #merged: (CatalogContents & { from: unknown[] }) | undefined;
  #index: { index: Promise<SearchIndex>; of?: CatalogContents } | undefined;

  constructor(folders: string[], store: Store, loader: SkillLoader, only?: string[]) {
    this.#only = only;
    this.#scanner = new FolderScanner(folders);
    this.#store = store;
    this.#loader = loader;
  }

  async contents(detectEdits = true): Promise<CatalogContents> {
    await this.#scanner.refresh(detectEdits);
    const { revision } = this.#store.versions;
    if (revision !== this.#added.revision) await this.#readAdded(revision);
    const from = [this.#scanner.results, this.#added];
    if (this.#merged?.from.every((part, index) => part === from[index])) return this.#merged;
    const hostFunctions = this.#hostFunctions.values().map((entry) => ({ entry }));
    this.#merged = {
      ...mergeScanResults(
        [...this.#scanner.results.values(), ...this.#added.results.values(), ...hostFunctions],
        this.#only,
      ),
      from,
    };
    return this.#merged;
  }

  /** `isStale` says that what an earlier lookup gave has turned out to be wrong. */
  async lookUp(name: string, forceRescan = false): Promise<CatalogEntry | CatalogProblem | undefined> {
    const entry = forceRescan ? undefined : (await this.contents(false)).entries.get(name);
    if (entry) return entry;
    await this.#scanner.scan();
    const { entries, problems } = await this.contents(false);
    return entries.get(name) ?? problems.find((problem) => problem.name === name);
  }

  /** The paths in the skills folders that hold a skill of this name. */
  async findPathsByName(name: string): Promise<string[]> {
    await this.#scanner.scan();
    return [...this.#scanner.results].flatMap(([path, { entry }]) => (entry?.name === name ? path : []));
  }

  async load(entry: CatalogEntry): Promise<Skill> {
    if (entry.kind === 'host') return entry.skill;
    if (entry.kind === 'added') return this.loadVersion(entry.path, entry.digest, entry.sources[0]);
    const skill = await this.#loader.load(entry.path);
    return { ...skill, sources: [...skill.sources, ...entry.sources] };
  }

  /** A skill in a folder has to be read whole for this. One that cannot be has none, and its call will say why. */
  async getDigest(entry: CatalogEntry): Promise<string> {
    if (entry.kind === 'added') return entry.digest;
    return (await this.load(entry).catch(() => undefined))?.digest ?? '';
  }

  /** To the policy, a stored copy is where it was added from. */
  async loadVersion(path: string, digest: string, origin: string): Promise<Skill> {
    const skill = await this.#loader.load(join(this.#store.skillCopies.dir, path)).catch((error) => {
      if (Object(error).code !== 'NOT_FOUND') throw error;
    });
    if (skill?.digest === digest) return { ...skill, sources: [origin] };
    const message = `The stored copy of ${digest} is missing, or has been changed. Nothing was run.`;
    throw new SandboxError('INVALID_SKILL', message, 'Add it again from its source.');
  }

  /** Names, best first. */
  async search(
    query: string,
    namespace: string | undefined,
  ): Promise<{ contents: CatalogContents; names: Iterable<string> }> {
    this.#index ??= { index: import('./search.ts').then(({ SearchIndex }) => new SearchIndex()) };
    const [index, contents] = [await this.#index.index, await this.contents()];
    if (this.#index.of !== contents) index.sync(contents.entries.values());
    this.#index.of = contents;
    return { contents, names: index.search(query, namespace) };
  }

  register(entry: CatalogEntry): Disposable {
    const { name } = entry;
    if (this.#hostFunctions.has(name))
      throw new SandboxError(
        'INVALID_SKILL',
        `A function named ${name} is registered already.`,
        'Choose another name.',
      );
    this.#hostFunctions.set(name, entry);
    this.#merged = undefined;
    return {
      [Symbol.dispose]: () => {
        if (this.#hostFunctions.get(name) === entry) this.#hostFunctions.delete(name);
        this.#merged = undefined;
      },
    };
  }

  async close(): Promise<void> {
    this.#scanner.close();
    (await this.#index?.index)?.[Symbol.dispose]();
  }

  async #readAdded(revision: number): Promise<void> {
    const { versions } = this.#store;
    const results = new Map<string, ScanResult>();
    await forEachCooperatively(versions.allActive(), (version) => {
      const replaces = versions.getRelease(version.name)?.replaces ?? [];
      const key = JSON.stringify([version.path, version.origin, replaces]);
      const cached = this.#added.results.get(key);
      results.set(key, cached?.entry ? cached : this.#readVersion(version, replaces));
    });
    if (revision > this.#added.revision) this.#added = { revision, results };
  }

  #readVersion({ name, path, digest, origin }: StoredVersion, replaces: string[]): ScanResult {
    const storedPath = join(this.#store.skillCopies.dir, path);
    try {
      return {
        entry: {
          ...readManifestSummary(storedPath, new FileStamps()),
          name,
          kind: 'added',
          path,
          digest,
          replaces,
          sources: [origin],
        },
      };
    } catch (error) {
      const hint = 'Add it again from its source, after correcting it there if it has the same fault.';
      return { problem: { ...toCatalogProblem(storedPath, error, name), hint } };
    }
  }
}
