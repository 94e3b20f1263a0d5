/** Every skill that has a name: those in folders, those that were added, and the host's own functions. */
import { join } from 'node:path';
import { SandboxError } from '../errors.ts';
import { matchesAny } from '../policy/effective.ts';
import type { SkillLoader } from '../skill/loader.ts';
import type { Skill } from '../skill/skill.ts';
import { inSlices } from '../skill/snapshot.ts';
import { Stamps } from '../skill/stamps.ts';
import type { Store } from '../store/store.ts';
import type { StoredVersion } from '../store/versions.ts';
import { type Entry, type Problem, problemAt, readOutline } from './entry.ts';
import { type Finding, Folders } from './folders.ts';
import type { SearchIndex } from './search.ts';

export interface Contents {
  /** By name, in order. */
  entries: ReadonlyMap<string, Entry>;
  problems: Problem[];
}

function twoOfAName(name: string, entries: Entry[]): Problem {
  const paths = entries.map(({ kind, sources }) => (kind === 'added' ? `${sources[0]} (added)` : sources[0]));
  const message = `More than one skill is named ${name}, so none of them runs by that name: ${paths.join(' and ')}.`;
  return { name, paths, message, hint: 'Rename or remove all but one.' };
}

function merge(every: Finding[], only: string[] | undefined): Contents {
  const findings = only ? every.filter(({ entry, problem }) => matchesAny(only, (entry ?? problem).name)) : every;
  const problems = findings.flatMap(({ problem }) => problem ?? []);
  const entries = new Map<string, Entry>();
  const byName = Map.groupBy(
    findings.flatMap(({ entry }) => entry ?? []),
    ({ name }) => name,
  );
  for (const name of [...byName.keys()].sort()) {
    const all = byName.get(name) ?? [];
    const replaced = all.flatMap((entry) => (entry.kind === 'added' ? entry.replaces : []));
    const [first, ...others] = all.filter((entry) => entry.kind !== 'folder' || !replaced.includes(entry.path));
    if (first && others.length === 0) entries.set(name, first);
    else problems.unshift(twoOfAName(name, all));
  }
  return { entries, problems };
}

export class Catalog {
  readonly #store: Store;
  readonly #loader: SkillLoader;
  readonly #folders: Folders;
  readonly #only: string[] | undefined;
  readonly #registered = new Map<string, Entry>();
  #added = { revision: 0, findings: new Map<string, Finding>() };
  #merged: (Contents & { from: unknown[] }) | undefined;
  #index: { index: Promise<SearchIndex>; of?: Contents } | undefined;

  constructor(folders: string[], store: Store, loader: SkillLoader, only?: string[]) {
    this.#only = only;
    this.#folders = new Folders(folders);
    this.#store = store;
    this.#loader = loader;
  }

  async contents(isThorough = true): Promise<Contents> {
    await this.#folders.refresh(isThorough);
    const { revision } = this.#store.versions;
    if (revision !== this.#added.revision) await this.#readAdded(revision);
    const from = [this.#folders.found, this.#added];
    if (this.#merged?.from.every((part, index) => part === from[index])) return this.#merged;
    const registered = this.#registered.values().map((entry) => ({ entry }));
    this.#merged = {
      ...merge([...this.#folders.found.values(), ...this.#added.findings.values(), ...registered], this.#only),
      from,
    };
    return this.#merged;
  }

  /** `isStale` says that what an earlier lookup gave has turned out to be wrong. */
  async lookUp(name: string, isStale = false): Promise<Entry | Problem | undefined> {
    const entry = isStale ? undefined : (await this.contents(false)).entries.get(name);
    if (entry) return entry;
    await this.#folders.scan();
    const { entries, problems } = await this.contents(false);
    return entries.get(name) ?? problems.find((problem) => problem.name === name);
  }

  /** The paths in the skills folders that hold a skill of this name. */
  async foldersNamed(name: string): Promise<string[]> {
    await this.#folders.scan();
    return [...this.#folders.found].flatMap(([path, { entry }]) => (entry?.name === name ? path : []));
  }

  async load(entry: Entry): Promise<Skill> {
    if (entry.kind === 'host') return entry.skill;
    if (entry.kind === 'added') return this.loadVersion(entry.path, entry.digest, entry.sources[0]);
    const skill = await this.#loader.load(entry.path);
    return { ...skill, sources: [...skill.sources, ...entry.sources] };
  }

  /** A skill in a folder has to be read whole for this. One that cannot be has none, and its call will say why. */
  async digestOf(entry: Entry): Promise<string> {
    if (entry.kind === 'added') return entry.digest;
    return (await this.load(entry).catch(() => undefined))?.digest ?? '';
  }

  /** To the policy, a stored copy is where it was added from. */
  async loadVersion(path: string, digest: string, origin: string): Promise<Skill> {
    const skill = await this.#loader.load(join(this.#store.content.folder, path)).catch((error) => {
      if (Object(error).code !== 'NOT_FOUND') throw error;
    });
    if (skill?.digest === digest) return { ...skill, sources: [origin] };
    const message = `The stored copy of ${digest} is missing, or has been changed. Nothing was run.`;
    throw new SandboxError('INVALID_SKILL', message, 'Add it again from its source.');
  }

  /** Names, best first. */
  async search(query: string, namespace: string | undefined): Promise<{ contents: Contents; names: Iterable<string> }> {
    this.#index ??= { index: import('./search.ts').then(({ SearchIndex }) => new SearchIndex()) };
    const [index, contents] = [await this.#index.index, await this.contents()];
    if (this.#index.of !== contents) index.sync(contents.entries.values());
    this.#index.of = contents;
    return { contents, names: index.search(query, namespace) };
  }

  register(entry: Entry): Disposable {
    const { name } = entry;
    if (this.#registered.has(name))
      throw new SandboxError(
        'INVALID_SKILL',
        `A function named ${name} is registered already.`,
        'Choose another name.',
      );
    this.#registered.set(name, entry);
    this.#merged = undefined;
    return {
      [Symbol.dispose]: () => {
        if (this.#registered.get(name) === entry) this.#registered.delete(name);
        this.#merged = undefined;
      },
    };
  }

  async close(): Promise<void> {
    this.#folders.close();
    (await this.#index?.index)?.[Symbol.dispose]();
  }

  async #readAdded(revision: number): Promise<void> {
    const { versions } = this.#store;
    const findings = new Map<string, Finding>();
    await inSlices(versions.allActive(), (version) => {
      const replaces = versions.release(version.name)?.replaces ?? [];
      const key = JSON.stringify([version.path, version.origin, replaces]);
      const known = this.#added.findings.get(key);
      findings.set(key, known?.entry ? known : this.#readVersion(version, replaces));
    });
    if (revision > this.#added.revision) this.#added = { revision, findings };
  }

  #readVersion({ name, path, digest, origin }: StoredVersion, replaces: string[]): Finding {
    const place = join(this.#store.content.folder, path);
    try {
      return {
        entry: { ...readOutline(place, new Stamps()), name, kind: 'added', path, digest, replaces, sources: [origin] },
      };
    } catch (error) {
      const hint = 'Add it again from its source, after correcting it there if it has the same fault.';
      return { problem: { ...problemAt(place, error, name), hint } };
    }
  }
}
