/** Looks up skills by name, across the skills folders, the versions stored by `sandbox add`, and host functions. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { forEachCooperatively } from '../concurrency.ts';
import { SandboxError } from '../errors.ts';
import { findRealPath, isWithin } from '../paths.ts';
import { matchesAnyGlob } from '../policy/effective.ts';
import type { Policy } from '../policy/policy.ts';
import { FileStamps } from '../skill/file-stamps.ts';
import type { SkillLoader } from '../skill/loader.ts';
import type { Manifest } from '../skill/manifest.ts';
import type { Skill } from '../skill/skill.ts';
import { foldName, toShortName } from '../skill-name.ts';
import type { Store } from '../store/store.ts';
import type { StoredVersion } from '../store/versions.ts';
import { type CatalogEntry, type CatalogProblem, readManifestSummary, toCatalogProblem } from './entry.ts';
import { damagedCopyError, FileChecker } from './file-checker.ts';
import { FolderScanner } from './folder-scanner.ts';
import type { ScanResult } from './folder-walk.ts';
import { assignUniqueNames, listQualifiedNames } from './qualified-names.ts';
import type { SearchIndex } from './search.ts';
import type { SkippedPath } from './skipped.ts';

export interface CatalogContents {
  /** Keyed and sorted by name. */
  entries: ReadonlyMap<string, CatalogEntry>;
  problems: CatalogProblem[];
  replaced: SkippedPath[];
}

/** A name that several skills share. */
export interface AmbiguousName {
  candidates: CatalogEntry[];
}

/** Indexes the entries by unique names. An added skill hides those in folders that it was told to replace. */
function mergeScanResults(results: ScanResult[], globs: string[] | undefined): CatalogContents {
  const isAllowed = ({ name }: { name: string }) => !globs || matchesAnyGlob(globs, name);
  const problems = results.flatMap(({ problem }) => problem ?? []);
  const found = results.flatMap(({ entry }) => entry ?? []);
  const added = new Map(found.flatMap((entry) => (entry.kind === 'added' ? [[entry.name, entry] as const] : [])));
  const isReplaced = (entry: CatalogEntry) =>
    entry.kind === 'folder' &&
    [entry.name, entry.asciiName].some((name) => added.get(name)?.replaces.includes(entry.path));
  const named = assignUniqueNames(
    found.filter((entry) => !isReplaced(entry)),
    problems,
  ).filter(isAllowed);
  return {
    entries: new Map(named.sort((a, b) => (a.name < b.name ? -1 : 1)).map((entry) => [entry.name, entry])),
    problems: problems.filter(isAllowed),
    replaced: found
      .filter(isReplaced)
      .map(({ name, sources }) => ({ path: sources[0], reason: `the added skill ${name} replaces it` })),
  };
}

/** Rules know a stored version by the name that it was stored under, and by those in its manifest. */
const listStoredAliases = (name: string, manifest: Pick<Manifest, 'name' | 'asciiName'>) =>
  [...new Set([toShortName(name), manifest.name, manifest.asciiName, `added:${name}`])].filter(
    (alias) => alias !== name,
  );

export class Catalog {
  readonly files: FileChecker;
  readonly #dirs: string[];
  readonly #store: Store;
  readonly #loader: SkillLoader;
  readonly #scanner: FolderScanner;
  readonly #allowlist: string[] | undefined;
  readonly #hostFunctions = new Map<string, CatalogEntry>();
  #added = { revision: 0, results: new Map<string, ScanResult>() };
  /** The cached contents, and the scan results that they were merged from. */
  #merged: (CatalogContents & { from: unknown[] }) | undefined;
  #index: Promise<SearchIndex> | undefined;
  #indexedContents: CatalogContents | undefined;

  constructor(dirs: string[], store: Store, loader: SkillLoader, allowlist?: string[]) {
    this.#dirs = dirs;
    this.#allowlist = allowlist;
    this.#scanner = new FolderScanner(dirs);
    this.files = new FileChecker(store.skillCopies.dir);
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
    const results = [...this.#scanner.results.values(), ...this.#added.results.values(), ...hostFunctions];
    this.#merged = { ...mergeScanResults(results, this.#allowlist), from };
    return this.#merged;
  }

  /** Pass `forceRescan` if the result of an earlier lookup turned out to be stale. */
  async lookUp(typed: string, forceRescan = false): Promise<CatalogEntry | CatalogProblem | AmbiguousName | undefined> {
    const name = foldName(typed);
    const entry = forceRescan ? undefined : (await this.contents(false)).entries.get(name);
    if (entry) return entry;
    await this.#scanner.scan();
    const { entries, problems } = await this.contents(false);
    const found = entries.get(name) ?? problems.find((problem) => problem.name === name);
    if (found) return found;
    const candidates = [...entries.values()].filter(({ aliases }) => aliases.includes(name));
    return candidates.length > 1 ? { candidates } : candidates[0];
  }

  /** Returns the paths in the skills folders that hold a skill with this name, except those that would yield it. */
  async findPathsByName(name: string): Promise<string[]> {
    await this.#scanner.scan();
    return [...this.#scanner.results].flatMap(([path, { entry }]) =>
      entry?.kind === 'folder' && entry.name === name && !entry.isSecondary ? path : [],
    );
  }

  /** Lists the skills in the skills folders that are neither entries nor problems, each with the reason. */
  async listSkipped(): Promise<SkippedPath[]> {
    const { replaced } = await this.contents(false);
    const skipped = this.#allowlist ? [] : [...replaced, ...(await this.#scanner.listSkipped())];
    return skipped.sort((a, b) => (a.path < b.path ? -1 : 1));
  }

  /** Gives a skill that was called by its path the qualified names that it has in the skills folders. */
  withQualifiedNames(skill: Skill): Skill {
    const [realPath = ''] = skill.sources;
    // Most default folders do not exist, and a failed `realpath` is slow.
    const roots = this.#dirs.filter(existsSync).flatMap((dir) => [dir, findRealPath(dir) ?? dir]);
    const qualified = roots.flatMap((root) =>
      skill.sources.flatMap((path) =>
        isWithin(root, path) ? listQualifiedNames(skill.name, root, path, realPath) : [],
      ),
    );
    return { ...skill, aliases: [...new Set([...(skill.aliases ?? []), ...qualified])] };
  }

  /** The skill has the entry's name, unless its manifest has been given another since the last scan. */
  async load(entry: CatalogEntry): Promise<Skill> {
    const { name, aliases, parents, namesakes, ownName, sources } = entry;
    const names = { name, aliases, parents, namesakes };
    if (entry.kind === 'host') return { ...entry.skill, ...names };
    if (entry.kind === 'added')
      return { ...(await this.loadVersion({ ...entry, name: ownName, origin: sources[0] })), ...names };
    const skill = await this.#loader.load(entry.path);
    return { ...skill, ...(skill.name === ownName && names), sources: [...skill.sources, ...sources] };
  }

  /** Loads a folder's skill to hash it. Returns '' if that fails, as calling the skill will report the error. */
  async getDigest(entry: CatalogEntry): Promise<string> {
    if (entry.kind === 'added') return entry.digest;
    return (await this.load(entry).catch(() => undefined))?.digest ?? '';
  }

  /** Hashes the skills whose folders hold this one, if some rule of the policy selects by digest. */
  async getParentDigests(entry: CatalogEntry, { rules }: Policy): Promise<string[]> {
    const paths = entry.kind === 'folder' && rules.some((rule) => rule.digest) ? entry.parentPaths : [];
    const parents = await Promise.all(paths.map((path) => this.#loader.load(path).catch(() => undefined)));
    return parents.flatMap((skill) => skill?.digest ?? []);
  }

  /** Loads and verifies a stored version. Policy rules match it by `origin`, not by where the copy is stored. */
  async loadVersion({
    name,
    path,
    digest,
    origin,
  }: Pick<StoredVersion, 'name' | 'path' | 'digest' | 'origin'>): Promise<Skill> {
    const skill = await this.#loader.loadStored(join(this.#store.skillCopies.dir, path), digest).catch((error) => {
      if (Object(error).code !== 'NOT_FOUND') throw error;
    });
    if (skill?.digest !== digest) throw damagedCopyError(digest);
    return { ...skill, name, aliases: listStoredAliases(name, skill.manifest), homeName: name, sources: [origin] };
  }

  /** Returns the matching names, best match first. The index is built on first use. */
  async search(query: string, namespace?: string): Promise<{ contents: CatalogContents; names: Iterable<string> }> {
    this.#index ??= import('./search.ts').then(({ SearchIndex }) => new SearchIndex());
    const [index, contents] = [await this.#index, await this.contents()];
    if (this.#indexedContents !== contents) index.sync(contents.entries.values());
    this.#indexedContents = contents;
    return { contents, names: index.search(query, namespace) };
  }

  register(entry: CatalogEntry): Disposable {
    const { name } = entry;
    const message = `A function named ${name} is registered already.`;
    if (this.#hostFunctions.has(name)) throw new SandboxError('INVALID_SKILL', message, 'Choose another name.');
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
    await this.#scanner.close();
    (await this.#index)?.[Symbol.dispose]();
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
      const summary = readManifestSummary(storedPath, new FileStamps(), true);
      const names = { name, ownName: name, aliases: listStoredAliases(name, summary) };
      return { entry: { ...summary, ...names, kind: 'added', path, digest, replaces, sources: [origin] } };
    } catch (error) {
      const hint = 'Add it again from its source, after correcting it there if it has the same problem.';
      return { problem: { ...toCatalogProblem(storedPath, error, name), hint } };
    }
  }
}
