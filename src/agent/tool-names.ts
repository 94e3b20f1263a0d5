/** Maps skill names to tool names. The mapping ignores the catalog, so a tool name never moves to another skill. */
import { hash } from 'node:crypto';

export const BUILT_IN_TOOLS = ['search_skills', 'read_skill', 'run_skill', 'read_result'] as const;
export type BuiltInTool = (typeof BUILT_IN_TOOLS)[number];

export const isBuiltIn = (name: string): name is BuiltInTool => BUILT_IN_TOOLS.includes(name as BuiltInTool);

/** The inverse of `toToolName`, for tool names that contain no hash. */
export const toSkillName = (tool: string): string => tool.replaceAll('__', '.');

/**
 * Replaces dots with `__`. If the result is ambiguous, too long or starts with a digit (which some APIs reject),
 * returns a hashed name instead. Hashed names start with a capital letter, which no skill name contains.
 */
export function toToolName(skill: string): string {
  const plain = skill.replaceAll('.', '__');
  if (/^[a-z].{0,63}$/.test(plain) && toSkillName(plain) === skill && !isBuiltIn(plain)) return plain;
  return `S_${plain.slice(0, 40)}_${hash('sha256', skill).slice(0, 20)}`;
}
