/** The environment variables through which a script finds its skill's folder, and the links that they lead to. */
import { posix } from 'node:path';
import { HOME_DIR, PLUGIN_DIR, SKILL_DIR } from '../sandbox-paths.ts';
import { KB } from '../units.ts';
import { getHome, listFolderNames } from './folder-names.ts';
import { type RunnableSkill, SCRIPT_EXTENSION } from './skill.ts';
import type { Snapshot } from './snapshot.ts';

export interface SymbolicLink {
  path: string;
  target: string;
}

interface SnapshotFacts {
  /** What a plugin's root would hold if the skill were that root. */
  rootEntries: string[];
  /** The names that follow `skills/` in the scripts that read `CODEX_HOME`. */
  namesUnderCodexHome: Set<string>;
  /** The paths such as `.claude/skills/pdf` that scripts spell out. */
  installPlaces: Set<string>;
  /** Scripts read `CLAUDE_PLUGIN_ROOT`, and none of them looks in its `skills/`. */
  isPluginRoot: boolean;
}

/** Every call creates the links anew. */
const MAX_LINKS = 200;
const MAX_SEARCHED_BYTES = 128 * KB;
/** `skills/pdf`, or the same as two strings that are joined. */
const INSTALLED_NAME = /\bskills\W{1,8}([\w-]{1,128})/g;
const INSTALL_PLACE = /(\.\w{1,20})\W{1,8}skills\W{1,8}([\w-]{1,128})/g;
const MAX_COPIES = 3;
const cache = new WeakMap<Snapshot, SnapshotFacts>();

function inspect(snapshot: Snapshot): SnapshotFacts {
  const cached = cache.get(snapshot);
  if (cached) return cached;
  const entries = new Set(snapshot.files.keys().flatMap((path) => /^(?!skills$)(?:skills\/)?[^/]+/.exec(path) ?? []));
  const scripts = [...snapshot.files]
    .filter(([path]) => !path.includes('node_modules/'))
    .flatMap(([path, { bytes }]) =>
      SCRIPT_EXTENSION.test(path) || bytes.toString('latin1', 0, 2) === '#!' ? [bytes] : [],
    );
  const listReaders = (variable: string) => scripts.filter((bytes) => bytes.includes(variable));
  const pluginReaders = listReaders('CLAUDE_PLUGIN_ROOT');
  const search = (word: string, pattern: RegExp) =>
    listReaders(word)
      .values()
      .flatMap((bytes) => bytes.toString('latin1', 0, MAX_SEARCHED_BYTES).matchAll(pattern))
      .take(MAX_LINKS);
  const facts = {
    rootEntries: [...entries].slice(0, MAX_LINKS),
    namesUnderCodexHome: new Set(search('CODEX_HOME', INSTALLED_NAME).map(([, name = '']) => name)),
    installPlaces: new Set(search('skills', INSTALL_PLACE).map(([, agent, name]) => `${agent}/skills/${name}`)),
    isPluginRoot: pluginReaders.length > 0 && !pluginReaders.some((bytes) => bytes.includes('skills')),
  };
  cache.set(snapshot, facts);
  return facts;
}

const getFolder = (skill: RunnableSkill) => posix.resolve(SKILL_DIR, getHome(skill));

/** A skill may be in a plugin's `skills/`, or be the plugin's root. `PLUGIN_DIR` has links for both layouts. */
export function listPluginLinks(skill: RunnableSkill): SymbolicLink[] {
  const targets = new Map([
    ...inspect(skill.snapshot).rootEntries.map((entry) => [entry, `${SKILL_DIR}/${entry}`] as const),
    ...listFolderNames(skill).map((name) => [`skills/${name}`, getFolder(skill)] as const),
  ]);
  return Array.from(targets, ([entry, target]) => ({ path: `${PLUGIN_DIR}/${entry}`, target }));
}

/** Returns the folders in `HOME` at which the skill's scripts expect it to be installed. They may write there too. */
export function listInstallPlaces(skill: RunnableSkill): string[] {
  const names = getHome(skill) ? [] : listFolderNames(skill);
  const places = [...inspect(skill.snapshot).installPlaces].filter((place) => names.includes(posix.basename(place)));
  return places.slice(0, MAX_COPIES).map((place) => `${HOME_DIR}/${place}`);
}

export function getFolderVariables(skill: RunnableSkill): Record<string, string> {
  const { namesUnderCodexHome, isPluginRoot } = inspect(skill.snapshot);
  // Other scripts keep their settings under `CODEX_HOME`, and need its default, which is writable.
  const needsCodexHome = listFolderNames(skill).some((name) => namesUnderCodexHome.has(name));
  return {
    SKILL_DIR,
    CLAUDE_SKILL_DIR: getFolder(skill),
    // The real folder is better where it will do, because `cp -r` and `find` do not follow links.
    CLAUDE_PLUGIN_ROOT: isPluginRoot ? SKILL_DIR : PLUGIN_DIR,
    ...(needsCodexHome && { CODEX_HOME: PLUGIN_DIR }),
  };
}
