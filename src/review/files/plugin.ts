/** Finds the plugin that a skill belongs to, and reads the parts of it that are installed along with the skill. */
import { existsSync, readdirSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join, relative } from 'node:path';
import { tryOrUndefined } from '../../errors.ts';
import { isWithin } from '../../paths.ts';
import { isManifestName } from '../../skill/manifest.ts';
import { SCRIPT_EXTENSION } from '../../skill/skill.ts';
import { READER_LIMITS } from '../static/limits.ts';
import { FolderReader } from './folder-reader.ts';
import { type ReviewedFile, unreadFile } from './reviewed-file.ts';

const MANIFESTS = [
  ...['.claude-plugin', '.codex-plugin', '.cursor-plugin', '.plugin', '.github/plugin'].map(
    (at) => `${at}/plugin.json`,
  ),
  '.claude-plugin/marketplace.json',
  'gemini-extension.json',
  'plugin.json',
];
/** A manifest is optional, so either of these beside a `skills` folder makes a plugin too. */
const DEFAULT_CONFIGURATION = ['hooks/hooks.json', '.mcp.json'];
/** A folder that has none of these paths is no plugin. */
export const PLUGIN_MARKERS = [...MANIFESTS, ...DEFAULT_CONFIGURATION];
const COMPONENTS = 'hooks hooks.json .mcp.json mcp.json .lsp.json monitors settings.json commands agents bin'.split(
  ' ',
);
/** As in `PLUGIN/skills/CATEGORY/SKILL`. */
const MAX_LEVELS = 3;
const MAX_REFERENCES = 10_000;
const STICKY_BIT = 0o1000;

/** A path after `${CLAUDE_PLUGIN_ROOT}/` or its like, or after `./` or `../`. */
const ROOTED_PATH = /(?:PLUGIN_ROOT\}?|extensionPath\})\\?["']?\/([\w@./-]{1,200})/g;
const RELATIVE_PATH = /(?<![\w@.-])((?:\.\.?\/[\w@./-]{1,200})|[\w@-][\w@./-]{0,200}\.(?:[mc]?[jt]s|py|sh)\b)/g;

function findPluginRoot(folder: string): string | undefined {
  const has = (dir: string, paths: string[]) => paths.some((path) => existsSync(join(dir, path)));
  for (let level = 0, child = folder; level < MAX_LEVELS; level++, child = dirname(child)) {
    const dir = dirname(child);
    // The files in a home folder or in a shared one, such as /tmp, did not come with the skill.
    if (dir === child || dir === homedir() || statSync(dir).mode & STICKY_BIT) return undefined;
    if (has(dir, MANIFESTS)) return dir;
    // A folder such as `.claude` holds the user's own settings, and skills from anywhere.
    if (basename(child) === 'skills' && basename(dir).startsWith('.')) return undefined;
    if (basename(child) === 'skills' && has(dir, DEFAULT_CONFIGURATION)) return dir;
  }
  return undefined;
}

/** Yields the locations that a file may name. Only configuration and scripts name others by a relative path. */
function* listReferences(root: string, location: string, { bytes }: ReviewedFile): Generator<string> {
  const text = bytes.toString('utf8', 0, READER_LIMITS.fileBytes);
  for (const [, path = ''] of text.matchAll(ROOTED_PATH)) yield join(root, path);
  if (/\.md$/i.test(location)) return;
  for (const [, path = ''] of text.matchAll(RELATIVE_PATH)) yield* [join(root, path), join(dirname(location), path)];
}

/** A script can import the scripts beside it, by names that no search for paths finds. */
function listWithNeighbours(root: string, location: string): string[] {
  if (!tryOrUndefined(() => statSync(location).isFile())) return [];
  if (!SCRIPT_EXTENSION.test(location)) return [location];
  const dir = dirname(location);
  if (dir !== root) return [location, dir];
  const names = tryOrUndefined(() => readdirSync(dir)) ?? [];
  return names.filter((name) => SCRIPT_EXTENSION.test(name)).map((name) => join(dir, name));
}

/** Adds the plugin's configuration, commands and agents to `files`, with the files that they or the skill name. */
export async function readPluginFiles(folder: string, files: Map<string, ReviewedFile>): Promise<void> {
  const root = findPluginRoot(folder);
  if (root === undefined) return;
  const reader = new FolderReader(root, folder, files);
  // Iterating over a Set also visits what is added meanwhile.
  const pending = new Set([...MANIFESTS, ...COMPONENTS].map((path) => join(root, path)).filter(existsSync));
  const seen = new Set<string>();
  const follow = (location: string, file: ReviewedFile): void => {
    for (const named of listReferences(root, location, file)) {
      if (seen.size >= MAX_REFERENCES) return;
      if (seen.has(named) || !isWithin(root, named)) continue;
      seen.add(named);
      for (const found of listWithNeighbours(root, named)) pending.add(found);
    }
  };
  const ownManifests = [...files].filter(([path]) => isManifestName(path));
  for (const location of pending) {
    const added = await reader.add(relative(root, location));
    for (const [path, file] of ownManifests.splice(0)) follow(join(folder, path), file);
    for (const [addedAt, file] of added) follow(addedAt, file);
  }
  if (seen.size >= MAX_REFERENCES)
    files.set(relative(folder, root), unreadFile(`the plugin names more than ${MAX_REFERENCES} paths`));
}
