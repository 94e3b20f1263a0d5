/** Lists the commands of a skill's instructions, in the order in which an agent would meet them. */
import { rewriteCommand } from '../../../shell/rewrite.ts';
import type { Skill } from '../../../skill/skill.ts';
import type { StaticAnalysis } from '../../static/analyze.ts';
import type { DocumentedCommand } from './command.ts';

export function findDocumentedCommands(skill: Skill, documents: StaticAnalysis['documents']): DocumentedCommand[] {
  const file = 'SKILL.md';
  return (documents.get(file)?.snippets ?? [])
    .filter(({ language, isQuotedExample }) => /^(ba|z)?sh$/.test(language) && !isQuotedExample)
    .map(({ code, line }) => {
      const { scripts } = rewriteCommand(code, skill);
      return { text: code, written: code, file, line, scripts, inputs: [], variables: [] };
    });
}
