/** Tells the scripts that a skill offers as tools from its tests, examples, templates and vendored code. */
import { getHome } from '../../skill/folder-names.ts';
import { type RunnableSkill, SCRIPT_EXTENSION } from '../../skill/skill.ts';

const NOT_A_TOOL =
  /(?:^|\/)(?:node_modules|site-packages|vendor|tests?|__tests__|evals?|examples?|samples?|templates?|assets|references?|docs|fixtures)\/|(?:^|\/)(?:test_[^/]*|conftest\.py|setup\.py)$|[._](?:test|spec|config)\.\w+$/i;

export function isToolScript(skill: RunnableSkill, path: string): boolean {
  const home = getHome(skill);
  return path.startsWith(home) && SCRIPT_EXTENSION.test(path) && !NOT_A_TOOL.test(path.slice(home.length));
}
