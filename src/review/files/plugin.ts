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

const AGENT_MANIFESTS = [
  ...['.claude-plugin', '.codex-plugin', '.cursor-plugin', '.plugin', '.github/plugin'].map(
    (at) => `${at}/plugin.json`,
  ),
  '.claude-plugin/marketplace.json',
  'gemini-extension.json',
];
/** Other software has a `plugin.json` too, so these make a plugin only beside a `skills` folder. */
const PLUGIN_FILES = ['plugin.json', 'hooks/hooks.json'];
/** Beside a `skills` folder, this is either a plugin's or that of the user's own project. */
const SERVERS_FILE = '.mcp.json';
/** A folder that has none of these paths is no plugin. */
export const PLUGIN_MARKERS = [...AGENT_MANIFESTS, ...PLUGIN_FILES, SERVERS_FILE];
/** What the user's own agent or editor keeps in a plugin's working copy. */
const USER_SETTINGS = /\.local\.\w+$|^\.(claude|codex|cursor|gemini|vscode)\//i;
const COMPONENTS = 'hooks hooks.json mcp.json .lsp.json monitors settings.json commands agents bin'.split(' ');
/** As in `PLUGIN/skills/CATEGORY/SKILL`. */
const MAX_LEVELS = 3;
const MAX_REFERENCES = 10_000;
const STICKY_BIT = 0o1000;

/** A path after `${CLAUDE_PLUGIN_ROOT}/` or its like, or after `./` or `../`. */
const ROOTED_PATH = /(?:PLUGIN_ROOT\}?|extensionPath\})\\?["']?\/([\w@./-]{1,200})/g;
const RELATIVE_PATH = /(?<![\w@./-])\/?((?:\.\.?\/[\w@./-]{1,200})|[\w@-][\w@./-]{0,200}\.(?:[mc]?[jt]s|py|sh)\b)/g;

/** `isCertain` is false for a folder that may as well be the user's own project. */
function findPlugin(folder: string): { root: string; isCertain: boolean } | undefined {
  const has = (dir: string, paths: string[]) => paths.some((path) => existsSync(join(dir, path)));
  for (let level = 0, child = folder; level < MAX_LEVELS; level++, child = dirname(child)) {
    const dir = dirname(child);
    // The files in a home folder or in a shared one, such as /tmp, did not come with the skill.
    if (dir === child || dir === homedir() || statSync(dir).mode & STICKY_BIT) return undefined;
    if (has(dir, AGENT_MANIFESTS)) return { root: dir, isCertain: true };
    if (basename(child) !== 'skills') continue;
    // A folder such as `.claude` holds the user's own settings, and skills from anywhere.
    if (basename(dir).startsWith('.')) return undefined;
    if (has(dir, PLUGIN_MARKERS)) return { root: dir, isCertain: has(dir, PLUGIN_FILES) };
  }
  return undefined;
}

/** Yields the locations that a file may name. Only configuration and scripts name others by a relative path. */
function* listReferences(root: string, location: string, { bytes }: ReviewedFile): Generator<string> {
  const text = bytes.toString('utf8', 0, READER_LIMITS.fileBytes);
  const listPaths = (pattern: RegExp) => new Set(text.matchAll(pattern).map(([, path = '']) => path));
  for (const path of listPaths(ROOTED_PATH)) yield join(root, path);
  if (/\.md$/i.test(location)) return;
  for (const path of listPaths(RELATIVE_PATH)) yield* [join(root, path), join(dirname(location), path)];
}

/** A script can import the scripts beside it, by names that no search for paths finds. */
function listWithNeighbours(root: string, location: string, rootScripts: string[]): string[] {
  if (!tryOrUndefined(() => statSync(location).isFile())) return [];
  if (!SCRIPT_EXTENSION.test(location)) return [location];
  const dir = dirname(location);
  return dir === root ? rootScripts.splice(0).map((name) => join(root, name)) : [location, dir];
}

/** Adds the plugin's configuration, commands and agents to `files`, with the files that they or the skill name. */
export async function readPluginFiles(folder: string, files: Map<string, ReviewedFile>): Promise<void> {
  const plugin = findPlugin(folder);
  if (!plugin) return;
  const { root, isCertain } = plugin;
  // A skill can name any file below the root, so it must not be able to have one of the user's shown or judged.
  const reader = new FolderReader(root, folder, files, (path) => !isCertain || USER_SETTINGS.test(path));
  const rootScripts = (tryOrUndefined(() => readdirSync(root)) ?? []).filter((name) => SCRIPT_EXTENSION.test(name));
  // Iterating over a Set also visits what is added meanwhile.
  const pending = new Set([...PLUGIN_MARKERS, ...COMPONENTS].map((path) => join(root, path)).filter(existsSync));
  const seen = new Set<string>();
  const follow = (location: string, file: ReviewedFile): void => {
    for (const named of listReferences(root, location, file)) {
      if (seen.size >= MAX_REFERENCES) return;
      if (seen.has(named)) continue;
      seen.add(named);
      if (!isWithin(root, named)) continue;
      for (const found of listWithNeighbours(root, named, rootScripts)) pending.add(found);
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
