/** Defines which names a skill may have. The pattern is the source of a regular expression. */
export const SKILL_NAME_PATTERN = '[a-z0-9][a-z0-9._-]*';
const SKILL_NAME_REGEXP = new RegExp(`^${SKILL_NAME_PATTERN}$`);
export const isSkillName = (text: string): boolean => SKILL_NAME_REGEXP.test(text);
