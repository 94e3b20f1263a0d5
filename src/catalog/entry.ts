/** What the catalog knows of a skill before it is called: its manifest, and where it is. */
import { readdirSync } from 'node:fs';
import { basename, extname } from 'node:path';
import { getErrorMessage, SandboxError } from '../errors.ts';
import type { FileStamps } from '../skill/file-stamps.ts';
import { toUnreadableError } from '../skill/loader.ts';
import { isManifestName, type Manifest, readManifest, toSkillName } from '../skill/manifest.ts';
import { isDefaultEntry, type Skill } from '../skill/skill.ts';
import { readTopLevelFiles } from '../skill/snapshot.ts';

export type CatalogEntry = Omit<Manifest, 'fields'> & {
  /** Whether the skill as a whole can be called. */
  hasEntry: boolean;
  /** What a rule's `source` is matched against. The first is where it lies, or was added from. */
  sources: [origin: string, ...more: string[]];
} & (
    | { kind: 'folder'; path: string }
    | { kind: 'added'; path: string; digest: string; replaces: string[] }
    | { kind: 'host'; skill: Skill }
  );

/** A skill that cannot be called. Its `name` may be only its folder's. */
export interface CatalogProblem {
  name: string;
  paths: string[];
  message: string;
  hint: string;
}

export function toCatalogProblem(path: string, thrown: unknown, name = toSkillName(basename(path))): CatalogProblem {
  const error = toUnreadableError(thrown);
  return {
    name,
    paths: [path],
    message: getErrorMessage(error),
    hint: error instanceof SandboxError ? error.hint : '',
  };
}

/** Reads the manifest at a real path, and nothing else of the skill. */
export function readManifestSummary(
  path: string,
  stamps: FileStamps,
): Omit<Manifest, 'fields'> & { hasEntry: boolean } {
  const isDir = stamps.record(path).isDirectory();
  const names = isDir ? readdirSync(path) : [];
  const manifests = readTopLevelFiles(path, names.filter(isManifestName), stamps);
  const { fields, ...manifest } = readManifest(manifests, basename(path, isDir ? '' : extname(path)), []);
  return { ...manifest, hasEntry: !isDir || Boolean(manifest.entry) || names.filter(isDefaultEntry).length === 1 };
}
