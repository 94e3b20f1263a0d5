/** The environment variables through which a script finds its skill's folder, and the links that they lead to. */
import { posix } from 'node:path';
import { PLUGIN_DIR, SKILL_DIR } from '../sandbox-paths.ts';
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
}

/** Every call creates the links anew. */
const MAX_LINKS = 200;
/** `skills/pdf`, or the same as two strings that are joined. */
const INSTALLED_NAME = /\bskills\W{1,8}([\w-]{1,128})/g;
const cache = new WeakMap<Snapshot, SnapshotFacts>();

function inspect(snapshot: Snapshot): SnapshotFacts {
  const cached = cache.get(snapshot);
  if (cached) return cached;
  const entries = new Set(snapshot.files.keys().flatMap((path) => /^(?!skills$)(?:skills\/)?[^/]+/.exec(path) ?? []));
  const facts = { rootEntries: [...entries].slice(0, MAX_LINKS), namesUnderCodexHome: new Set<string>() };
  for (const [path, { bytes }] of snapshot.files) {
    if (!SCRIPT_EXTENSION.test(path) || path.includes('node_modules/') || !bytes.includes('CODEX_HOME')) continue;
    for (const [, name = ''] of bytes.toString('latin1', 0, 2 ** 17).matchAll(INSTALLED_NAME))
      if (facts.namesUnderCodexHome.size < MAX_LINKS) facts.namesUnderCodexHome.add(name);
  }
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

export function getFolderVariables(skill: RunnableSkill): Record<string, string> {
  // Other scripts keep their settings under `CODEX_HOME`, and need its default, which is writable.
  const { namesUnderCodexHome } = inspect(skill.snapshot);
  const needsCodexHome = listFolderNames(skill).some((name) => namesUnderCodexHome.has(name));
  return {
    SKILL_DIR,
    CLAUDE_SKILL_DIR: getFolder(skill),
    CLAUDE_PLUGIN_ROOT: PLUGIN_DIR,
    ...(needsCodexHome && { CODEX_HOME: PLUGIN_DIR }),
  };
}
