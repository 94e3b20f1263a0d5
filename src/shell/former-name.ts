/** Finds the name that a skill's instructions use for its folder, which may have been renamed since they were written. */
import { getHome } from '../skill/folder-names.ts';
import { findInstructionsPath, type RunnableSkill } from '../skill/skill.ts';
import type { Snapshot } from '../skill/snapshot.ts';
import { KB } from '../units.ts';

const MAX_SEARCHED_BYTES = 128 * KB;
/** A script's path, after an interpreter or at the start of a line. */
const SCRIPT_IN_COMMAND =
  /(?:^ {0,8}|\b(?:python3?|node|bash|sh|bun|tsx|uv run) )["']?([^\s"'`]{1,300}\.(?:py|sh|[mc]?[jt]s))\b/gm;

const cache = new WeakMap<Snapshot, string[]>();

function search(skill: RunnableSkill): string[] {
  const [{ files }, home] = [skill.snapshot, getHome(skill)];
  const text = files.get(findInstructionsPath(skill, home) ?? '')?.bytes?.toString('utf8', 0, MAX_SEARCHED_BYTES) ?? '';
  const names = new Set<string>();
  const otherDirs = new Set<string>();
  for (const [, path = ''] of text.matchAll(SCRIPT_IN_COMMAND).take(200)) {
    const segments = path.split('/');
    const start = segments.findIndex((_, index) => files.has(home + segments.slice(index).join('/')));
    if (start >= 0) names.add(segments[start - 1] ?? '');
    else for (const segment of segments) otherDirs.add(segment);
  }
  return names.size === 1 ? [...names.difference(otherDirs)].filter((name) => /^\w[\w-]*$/.test(name)) : [];
}

/**
 * Returns one name or none. Instructions may also run another skill's script that is named like one of their own, so
 * every command must use the name for the skill's scripts, and none may use it for a script that the skill lacks.
 */
export function findFormerName(skill: RunnableSkill): string[] {
  const names = cache.get(skill.snapshot) ?? search(skill);
  cache.set(skill.snapshot, names);
  return names;
}
