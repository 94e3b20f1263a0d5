/** What the catalog knows of a skill before it is called: its manifest, and where it is. */
import { readdirSync } from 'node:fs';
import { basename, extname } from 'node:path';
import { messageOf, SandboxError } from '../errors.ts';
import { asUnreadable } from '../skill/loader.ts';
import { isManifestName, type Manifest, readManifest, toName } from '../skill/manifest.ts';
import { isDefaultEntry, type Skill } from '../skill/skill.ts';
import { readTopFiles } from '../skill/snapshot.ts';
import type { Stamps } from '../skill/stamps.ts';

export type Entry = Omit<Manifest, 'fields'> & {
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
export interface Problem {
  name: string;
  paths: string[];
  message: string;
  hint: string;
}

export function problemAt(path: string, thrown: unknown, name = toName(basename(path))): Problem {
  const error = asUnreadable(thrown);
  return { name, paths: [path], message: messageOf(error), hint: error instanceof SandboxError ? error.hint : '' };
}

/** Reads the manifest at a real path, and nothing else of the skill. */
export function readOutline(path: string, stamps: Stamps): Omit<Manifest, 'fields'> & { hasEntry: boolean } {
  const isFolder = stamps.add(path).isDirectory();
  const names = isFolder ? readdirSync(path) : [];
  const manifests = readTopFiles(path, names.filter(isManifestName), stamps);
  const { fields, ...manifest } = readManifest(manifests, basename(path, isFolder ? '' : extname(path)), []);
  return { ...manifest, hasEntry: !isFolder || Boolean(manifest.entry) || names.filter(isDefaultEntry).length === 1 };
}
