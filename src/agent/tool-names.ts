/** A tool's name follows from its skill's name alone, so no change of the catalog can give it to another skill. */
import { hash } from 'node:crypto';

export const BUILT_IN_TOOLS = ['search_skills', 'read_skill', 'run_skill', 'read_result'] as const;
export type BuiltInTool = (typeof BUILT_IN_TOOLS)[number];

export const isBuiltIn = (name: string): name is BuiltInTool => BUILT_IN_TOOLS.includes(name as BuiltInTool);

/** The only skill that a name without a hash can stand for. */
export const toSkillName = (tool: string): string => tool.replaceAll('__', '.');

/** No skill's name has a capital, so a hashed name is never a plain one. Some vendors refuse a digit at the start. */
export function toToolName(skill: string): string {
  const plain = skill.replaceAll('.', '__');
  if (/^[a-z].{0,63}$/.test(plain) && toSkillName(plain) === skill && !isBuiltIn(plain)) return plain;
  return `S_${plain.slice(0, 40)}_${hash('sha256', skill).slice(0, 20)}`;
}
