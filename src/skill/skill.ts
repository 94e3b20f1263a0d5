/** Defines a loaded skill, builds one from its files, and determines which script a call runs. */
import { basename, extname, join, resolve } from 'node:path';
import { type ErrorCode, SandboxError } from '../errors.ts';
import { type Hint, HintedError } from '../hints.ts';
import type { PolicySubject } from '../policy/effective.ts';
import type { SkillLocation } from './locate.ts';
import { assertReadableSchemas, isManifestName, type Manifest, readManifest } from './manifest.ts';
import type { Snapshot, SnapshotFile } from './snapshot.ts';

export interface HostFunctionContext {
  executionId: string;
  /** Aborted when the call is canceled or times out. A host function cannot be stopped in any other way. */
  signal: AbortSignal;
  log(...values: unknown[]): void;
  call(
    name: string,
    input?: unknown,
  ): Promise<{ status: 'success' | 'error'; data: unknown; error: { code: ErrorCode; message: string } | null }>;
}
export type HostFunction = (input: never, context: HostFunctionContext) => unknown;

export interface Skill extends PolicySubject {
  location: SkillLocation;
  snapshot: Snapshot;
  manifest: Manifest;
  /** The script to run, as a key of `snapshot.files`. Undefined if none was named and the skill has no entry. */
  script: string | undefined;
  /** The script that runs when the skill is called without naming a script. */
  entry: string | undefined;
  warnings: string[];
  /** The name that the skill's persistent HOME is stored under. It stays the same if `name` becomes qualified. */
  homeName: string;
  /** Set only for a function added with `catalog.register`. It runs unsandboxed, and the files merely describe it. */
  hostFunction?: HostFunction;
}

/** The part of a skill that a backend needs. The host's own programs, such as an install, have no name or source. */
export type RunnableSkill = Pick<Skill, 'digest' | 'snapshot' | 'location' | 'hostFunction'> &
  Partial<Pick<Skill, 'name' | 'sources'>>;

export const SCRIPT_EXTENSION = /\.([mc]?[jt]s|py|sh|bash)$/i;
export const isDefaultEntry = (path: string) =>
  /^(skill|index|script|main)\.\w+$/i.test(path) && SCRIPT_EXTENSION.test(path);

/** Returns the manifest's `entry`, or else the only file with a default name such as `index.js`. */
export function findEntry(manifest: Pick<Manifest, 'entry'>, paths: string[]): string | undefined {
  if (!manifest.entry) {
    const [first, second] = paths.filter(isDefaultEntry);
    return second ? undefined : first;
  }
  if (paths.includes(manifest.entry)) return manifest.entry;
  const caseVariant = paths.find((path) => path.toLowerCase() === manifest.entry?.toLowerCase());
  const hint = caseVariant
    ? `Letter case matters: write "entry: ${caseVariant}".`
    : "Give the path of a script below the skill's folder.";
  const message = `The manifest's entry, ${manifest.entry.slice(0, 200)}, is not a file of the skill.`;
  throw new SandboxError('INVALID_SKILL', message, hint);
}

/** `form` and the schemas describe only the entry script, so they must not apply to other scripts or to a command. */
export const omitEntryFields = (manifest: Manifest): Manifest => ({
  ...manifest,
  form: undefined,
  parameters: undefined,
  returns: undefined,
});

export const namesOf = ({ name, asciiName }: Pick<Manifest, 'name' | 'asciiName'>) => ({
  name,
  aliases: asciiName === name ? [] : [asciiName],
  homeName: asciiName,
});

export function buildSkill(location: SkillLocation, snapshot: Snapshot): Skill {
  const { digest, files } = snapshot;
  const warnings = [...snapshot.warnings];
  const common = { digest, location, snapshot, warnings };
  if (location.folder === undefined) {
    const script = basename(location.file);
    const manifest = readManifest([], basename(script, extname(script)), warnings);
    const { requested } = manifest;
    return { ...common, ...namesOf(manifest), requested, manifest, sources: [location.file], script, entry: script };
  }

  const { folder, home = '' } = location;
  const homeFiles = new Map<string, SnapshotFile>();
  for (const [path, file] of files) if (path.startsWith(home)) homeFiles.set(path.slice(home.length), file);
  const manifestFiles = [...homeFiles].filter(([path]) => isManifestName(path));
  const fullManifest = readManifest(manifestFiles, basename(join(folder, home)), warnings);
  const entryInHome = findEntry(fullManifest, [...homeFiles.keys()]);
  if (entryInHome) assertReadableSchemas(fullManifest);
  const entry = entryInHome && home + entryInHome;
  const script = location.script ?? entry;
  if (script && !files.has(script)) {
    const message = `${script} is not copied into the sandbox, because dot-files and dot-folders are excluded.`;
    throw new SandboxError('INVALID_SKILL', message, 'Rename it, or move it.');
  }
  const manifest = entry && script !== entry ? omitEntryFields(fullManifest) : fullManifest;
  const sources = script ? [folder, join(folder, script)] : [folder];
  return { ...common, ...namesOf(manifest), requested: manifest.requested, manifest, sources, script, entry };
}

/** Adds the path that the caller used, which may be a link, to the paths that a rule's `source` can match. */
export const addSourcePath = (skill: Skill, path: string): Skill => ({
  ...skill,
  sources: [...skill.sources, resolve(path)],
});

/** Building a skill takes time in proportion to its files. Keyed by its location and script. */
const builtBySnapshot = new WeakMap<Snapshot, Map<string, Skill>>();

/** Returns the same skill with `script` as the script to run, or undefined if the skill has no such file. */
export function withScript(skill: Skill, script: string): Skill | undefined {
  const { location, snapshot, hostFunction, name, aliases, homeName } = skill;
  if (hostFunction || location.folder === undefined || !snapshot.files.has(script)) return undefined;
  const [known, key] = [builtBySnapshot.get(snapshot) ?? new Map<string, Skill>(), JSON.stringify([location, script])];
  const built = known.get(key) ?? buildSkill({ ...location, script }, snapshot);
  builtBySnapshot.set(snapshot, known.set(key, built));
  return { ...skill, ...built, name, aliases, homeName };
}

/** Lists the skill's own scripts, excluding those of npm packages. */
export const listScripts = ({ snapshot }: Skill): string[] =>
  [...snapshot.files.keys()].filter((path) => SCRIPT_EXTENSION.test(path) && !path.includes('node_modules/'));

export function requireScript(skill: Skill): string {
  const { script, snapshot, name } = skill;
  if (script) return script;
  const entries = [...snapshot.files.keys()].filter(isDefaultEntry);
  if (entries.length > 1) {
    const message = `The skill ${name} has more than one possible entry: ${entries.join(', ')}.`;
    throw new SandboxError('INVALID_SKILL', message, 'Set "entry" in its manifest, or name one of them by its path.');
  }
  const scripts = listScripts(skill).slice(0, 20);
  const hint: Hint = (entryPoint) =>
    scripts.length > 0
      ? `Name one of its scripts by its path: ${scripts.join(', ')}.`
      : `It holds no script. To run a command from its instructions, pass ${entryPoint === 'cli' ? '--command' : '`command`'}.`;
  throw new HintedError('INVALID_SKILL', `The skill ${name} has no entry.`, hint, { scripts });
}

/** Returns the path of the `SKILL.md` in `home`, in whatever letter case it has. */
export function findInstructionsPath({ snapshot: { files } }: RunnableSkill, home = ''): string | undefined {
  if (files.has(`${home}SKILL.md`)) return `${home}SKILL.md`;
  return files.keys().find((path) => path.startsWith(home) && /^skill\.md$/i.test(path.slice(home.length)));
}

/** Returns '' if the skill has no such file. */
export const readText = ({ snapshot }: RunnableSkill, path: string | undefined): string =>
  new TextDecoder().decode(snapshot.files.get(path ?? '')?.bytes);

export const readInstructions = (skill: RunnableSkill): string => readText(skill, findInstructionsPath(skill));
