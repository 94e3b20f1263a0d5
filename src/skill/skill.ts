/** A loaded skill: its files, its manifest, and the script that a call runs. */
import { basename, extname, join, resolve } from 'node:path';
import { type ErrorCode, SandboxError } from '../errors.ts';
import type { PolicySubject } from '../policy/effective.ts';
import type { SkillLocation } from './locate.ts';
import { isManifestName, type Manifest, readManifest } from './manifest.ts';
import type { Snapshot, SnapshotFile } from './snapshot.ts';

export interface HostFunctionContext {
  executionId: string;
  /** Fires when the call is canceled or out of time. Nothing else can stop a function of the host's. */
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
  /** A key of `snapshot.files`. A folder of instructions has none until a script in it is named. */
  script: string | undefined;
  /** The script that a call of the whole skill runs. */
  entry: string | undefined;
  warnings: string[];
  /** Set only for a function that the host has registered. Its files are then just a description of it. */
  hostFunction?: HostFunction;
}

/** All of a skill that a backend needs. */
export type RunnableSkill = Pick<Skill, 'digest' | 'snapshot' | 'location' | 'hostFunction'>;

export const SCRIPT_EXTENSION = /\.([mc]?[jt]s|py|sh|bash)$/i;
export const isDefaultEntry = (path: string) =>
  /^(skill|index|script|main)\.\w+$/i.test(path) && SCRIPT_EXTENSION.test(path);

function findEntry(manifest: Manifest, paths: string[]): string | undefined {
  if (!manifest.entry) {
    const [first, second] = paths.filter(isDefaultEntry);
    return second ? undefined : first;
  }
  if (paths.includes(manifest.entry)) return manifest.entry;
  const caseVariant = paths.find((path) => path.toLowerCase() === manifest.entry?.toLowerCase());
  const hint = caseVariant
    ? `Letter case matters: write "entry: ${caseVariant}".`
    : "Give the path of a script below the skill's folder.";
  throw new SandboxError(
    'INVALID_SKILL',
    `The manifest's entry, ${manifest.entry.slice(0, 200)}, is not a file of the skill.`,
    hint,
  );
}

/** The form and the schemas describe the entry, and not a command or the other scripts that lie beside it. */
export const omitEntryFields = (manifest: Manifest): Manifest => ({
  ...manifest,
  form: undefined,
  parameters: undefined,
  returns: undefined,
});

export function buildSkill(location: SkillLocation, snapshot: Snapshot): Skill {
  const { digest, files } = snapshot;
  const warnings = [...snapshot.warnings];
  if (location.folder === undefined) {
    const script = basename(location.file);
    const manifest = readManifest([], basename(script, extname(script)), warnings);
    return {
      name: manifest.name,
      digest,
      sources: [location.file],
      asks: manifest.asks,
      location,
      snapshot,
      manifest,
      script,
      entry: script,
      warnings,
    };
  }

  const { home = '' } = location;
  const homeFiles = [...files].flatMap(([path, file]): [string, SnapshotFile][] =>
    path.startsWith(home) ? [[path.slice(home.length), file]] : [],
  );
  const fullManifest = readManifest(
    homeFiles.filter(([path]) => isManifestName(path)),
    basename(join(location.folder, home)),
    warnings,
  );
  const entry = findEntry(
    fullManifest,
    homeFiles.map(([path]) => path),
  )?.replace(/^/, () => home);
  const script = location.script ?? entry;
  if (script && !files.has(script)) {
    throw new SandboxError(
      'INVALID_SKILL',
      `${script} is not carried into the sandbox, as no dot-file or dot-folder is.`,
      'Rename it, or move it.',
    );
  }
  const manifest = entry && script !== entry ? omitEntryFields(fullManifest) : fullManifest;
  const sources = script ? [location.folder, join(location.folder, script)] : [location.folder];
  return {
    name: manifest.name,
    digest,
    sources,
    asks: manifest.asks,
    location,
    snapshot,
    manifest,
    script,
    entry,
    warnings,
  };
}

/** A skill is also at the path that it was called by, which may be a link. */
export const addSourcePath = (skill: Skill, path: string): Skill => ({
  ...skill,
  sources: [...skill.sources, resolve(path)],
});

/** The same skill, with another of its scripts to run. */
export function withScript(skill: Skill, script: string): Skill | undefined {
  const { location, snapshot, hostFunction } = skill;
  if (hostFunction || location.folder === undefined || !snapshot.files.has(script)) return undefined;
  return buildSkill({ ...location, script }, snapshot);
}

/** Those that are its own, and not a package's. */
export const listScripts = ({ snapshot }: Skill): string[] =>
  [...snapshot.files.keys()].filter((path) => SCRIPT_EXTENSION.test(path) && !path.includes('node_modules/'));

export function requireScript(skill: Skill): string {
  const { script, snapshot, name } = skill;
  if (script) return script;
  const paths = [...snapshot.files.keys()];
  const entries = paths.filter(isDefaultEntry);
  if (entries.length > 1) {
    throw new SandboxError(
      'INVALID_SKILL',
      `The skill ${name} has more than one possible entry: ${entries.join(', ')}.`,
      'Set "entry" in its manifest, or name one of them by its path.',
    );
  }
  const scripts = listScripts(skill).slice(0, 20);
  const hint =
    scripts.length > 0
      ? `Name one of its scripts by its path: ${scripts.join(', ')}.`
      : 'It holds no script. To run a command from its instructions, pass --command.';
  throw new SandboxError('INVALID_SKILL', `The skill ${name} has no entry.`, hint, { scripts });
}
