/** Defines a catalog entry: a skill's manifest and location, which are known without loading the whole skill. */
import { readdirSync } from 'node:fs';
import { basename, extname } from 'node:path';
import { getErrorMessage, SandboxError } from '../errors.ts';
import type { FileStamps } from '../skill/file-stamps.ts';
import { assertUtf8Fields } from '../skill/frontmatter.ts';
import { toUnreadableError } from '../skill/loader.ts';
import { assertReadableSchemas, isManifestName, type Manifest, readManifest } from '../skill/manifest.ts';
import { isDefaultEntry, namesOf, type Skill } from '../skill/skill.ts';
import { readTopLevelFiles } from '../skill/snapshot.ts';
import { toSkillName } from '../skill-name.ts';

interface ManifestSummary extends Omit<Manifest, 'fields'>, Pick<Skill, 'parents' | 'namesakes'> {
  /** What `name` is unless another skill has it too. Stored versions are kept under this name. */
  ownName: string;
  aliases: string[];
  /** Whether the skill can be called without naming a script. */
  hasEntry: boolean;
}

/** In a skills folder, stored by `sandbox add` (which may replace skills in folders), or a registered function. */
type Storage =
  | { kind: 'folder'; path: string; isSecondary: boolean; parentPaths: string[] }
  | { kind: 'added'; path: string; digest: string; replaces: string[] }
  | { kind: 'host'; skill: Skill };

/** A rule's `source` is matched against `sources`. The first is the skill's path, or where it was added from. */
export type CatalogEntry = ManifestSummary & Storage & { sources: [origin: string, ...more: string[]] };

/** A skill that cannot be called. If its manifest is unreadable, `name` comes from its folder's name. */
export interface CatalogProblem {
  name: string;
  paths: string[];
  message: string;
  hint: string;
}

export function toCatalogProblem(
  path: string,
  thrown: unknown,
  name = toSkillName(basename(path)) || 'skill',
): CatalogProblem {
  const error = toUnreadableError(thrown);
  const hint = error instanceof SandboxError ? error.hint : '';
  return { name, paths: [path], message: getErrorMessage(error), hint };
}

/** Reads only the manifest of the skill at `path`, which must be a real path. A stored one may be in any encoding. */
export function readManifestSummary(path: string, stamps: FileStamps, isStored = false): ManifestSummary {
  const isDir = stamps.record(path).isDirectory();
  const names = isDir ? readdirSync(path) : [];
  const manifests = readTopLevelFiles(path, names.filter(isManifestName), stamps);
  if (!isStored) for (const [name, { bytes }] of manifests) assertUtf8Fields(name, bytes);
  const { fields, ...manifest } = readManifest(manifests, basename(path, isDir ? '' : extname(path)), []);
  const hasEntry = !isDir || Boolean(manifest.entry) || names.filter(isDefaultEntry).length === 1;
  if (hasEntry) assertReadableSchemas(manifest);
  return { ...manifest, ownName: manifest.name, aliases: namesOf(manifest).aliases, hasEntry };
}
