/** What a skill's name is made of, as the source of a regular expression. */
export const SKILL_NAME = '[a-z0-9][a-z0-9._-]*';

const WHOLE = new RegExp(`^${SKILL_NAME}$`);
export const isSkillName = (text: string): boolean => WHOLE.test(text);
