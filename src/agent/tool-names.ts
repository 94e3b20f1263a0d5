/** Maps skill names to tool names. The mapping ignores the catalog, so a tool name never moves to another skill. */
import { hash } from 'node:crypto';

export const BUILT_IN_TOOLS = ['search_skills', 'read_skill', 'run_skill', 'read_result'] as const;
export type BuiltInTool = (typeof BUILT_IN_TOOLS)[number];

/**
 * Model APIs allow 64 characters, of which the longest prefix, Claude Code's `mcp__skill-sandbox__`, takes 20. That
 * also fits Cursor, which allows under 60 for the server's name and the tool's together.
 */
const MAX_LENGTH = 44;
const HASH_LENGTH = 20;

export const isBuiltIn = (name: string): name is BuiltInTool => BUILT_IN_TOOLS.includes(name as BuiltInTool);

/** The inverse of `toToolName`, for tool names that contain no hash. */
export const toSkillName = (tool: string): string => tool.replaceAll('__', '.');

/** Hashed names start with a capital letter, which no skill name contains. */
export const isHashed = (tool: string): boolean => tool.startsWith('S_');

/**
 * Replaces dots with `__`. If the result is ambiguous or too long, starts with a digit or has a character that some API
 * rejects, returns a hashed name instead.
 */
export function toToolName(skill: string): string {
  const plain = skill.replaceAll('.', '__');
  const isValid = /^[a-z][\w-]*$/.test(plain) && plain.length <= MAX_LENGTH;
  if (isValid && toSkillName(plain) === skill && !isBuiltIn(plain)) return plain;
  // The skill's own name goes before its qualifiers, so that it survives the cut.
  const readable = plain
    .split(':')
    .reverse()
    .join('_')
    .normalize('NFD')
    .replace(/[^\w-]/g, '');
  const suffix = `_${hash('sha256', skill).slice(0, HASH_LENGTH)}`;
  return `S_${readable}`.slice(0, MAX_LENGTH - suffix.length) + suffix;
}
