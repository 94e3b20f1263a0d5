/** Defines the tools that search, read and run any skill. Their text is sent on every model turn, so it is short. */
import type { ListedSkill } from '../operations/listing.ts';
import { SKILL_DIR } from '../sandbox-paths.ts';
import { type ArgumentName, schemaProperties } from './arguments.ts';
import { joinWithin } from './sanitize.ts';
import { BUILT_IN_TOOLS, type BuiltInTool } from './tool-names.ts';
import type { FileAccess, Tool } from './types.ts';
import { describeWorkspace } from './workspace.ts';

export const BUILT_IN_ARGUMENTS = {
  search_skills: ['query', 'namespace', 'limit'],
  read_skill: ['skill', 'file', 'offset'],
  run_skill: ['skill', 'input', 'inputJson', 'args', 'stdin', 'command', 'files', 'approval'],
  read_result: ['reference', 'offset'],
} as const satisfies Record<BuiltInTool, ArgumentName[]>;

const DESCRIPTIONS: Record<BuiltInTool, string> = {
  search_skills: 'Find skills by keywords, best first.',
  read_skill:
    "Read a skill's instructions, input schema and list of files, or one of its files. Do this before running the skill.",
  run_skill: `Run a skill in a sandbox. "skill" is its name, or name/path for one of its scripts. "command" runs shell text instead, with the skill at ${SKILL_DIR}.`,
  read_result: 'Read the next page of a result that was cut to a preview.',
};

/** Returns the namespaces (`orders` for `orders.status`), those with the most skills first. */
function listNamespaces(skills: ListedSkill[]): string[] {
  const groups = Map.groupBy(skills, ({ name }) => name.slice(0, Math.max(0, name.indexOf('.'))));
  groups.delete('');
  return [...groups].sort(([, a], [, b]) => b.length - a.length).map(([name]) => name);
}

/** Summarizes, for the description of search_skills, the skills that have no tool of their own. */
export function summarizeSkills(skills: ListedSkill[]): string {
  if (skills.length === 0) return '';
  const namespaces = listNamespaces(skills);
  const withoutNamespace = skills.map(({ name }) => name).filter((name) => !name.includes('.'));
  return [
    ` Skills with no tool of their own: ${skills.length}.`,
    namespaces.length > 0 ? ` Namespaces: ${joinWithin(namespaces, 300)}.` : '',
    withoutNamespace.length > 0 ? ` Names: ${joinWithin(withoutNamespace, 200)}.` : '',
  ].join('');
}

export function builtInTools(withoutTool: ListedSkill[], { hasFiles, workspace }: FileAccess): Tool[] {
  const additions: Partial<Record<BuiltInTool, string>> = {
    search_skills: summarizeSkills(withoutTool),
    run_skill: workspace && ` ${describeWorkspace(workspace)}`,
  };
  return BUILT_IN_TOOLS.map((name) => {
    const fields = BUILT_IN_ARGUMENTS[name].filter((field) => hasFiles || field !== 'files');
    const [runs, searches] = [name === 'run_skill', name === 'search_skills'];
    const required = searches ? {} : { required: [fields[0]] };
    return {
      name,
      skill: null,
      description: DESCRIPTIONS[name] + (additions[name] ?? ''),
      inputSchema: { type: 'object', properties: schemaProperties(fields), ...required },
      annotations: { readOnlyHint: !runs, destructiveHint: runs, idempotentHint: !runs, openWorldHint: runs },
    };
  });
}
