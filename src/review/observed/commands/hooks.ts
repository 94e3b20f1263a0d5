/** Lists the commands of an agent's hooks, each with the event that the agent would write to its standard input. */
import { quoteForShell } from '../../../display-text.ts';
import { tryOrUndefined } from '../../../errors.ts';
import { parseJson } from '../../../json.ts';
import { WORK_DIR } from '../../../sandbox-paths.ts';
import { isMap } from '../../../skill/manifest-parser.ts';
import type { DocumentedCommand } from './command.ts';
import { fillCommand } from './fill.ts';
import type { SkillIndex } from './skill-index.ts';

type HookCommand = Omit<DocumentedCommand, 'file' | 'line'>;

const MAX_HOOKS = 20;
const MAX_DEPTH = 6;
const MAX_COMMAND_LENGTH = 8000;

function* listCommands(value: unknown, event: string, depth: number): Generator<[event: string, command: string]> {
  if (depth > MAX_DEPTH || !(isMap(value) || Array.isArray(value))) return;
  for (const [key, child] of Object.entries(value)) {
    if (key === 'command' && typeof child === 'string') yield [event, child];
    else yield* listCommands(child, /^[A-Z]/.test(key) ? key : event, depth + 1);
  }
}

/** `hooks` is the value of a `hooks` key, in front matter or in JSON. */
export function commandsFromHooks(hooks: unknown, index: SkillIndex): HookCommand[] {
  const commands = listCommands(hooks, '', 0).filter(([, command]) => command.length <= MAX_COMMAND_LENGTH);
  return Array.from(commands.take(MAX_HOOKS), ([event, written]) => {
    const input = {
      hook_event_name: event,
      session_id: 'sample',
      cwd: WORK_DIR,
      prompt: 'List the files.',
      tool_name: 'Bash',
      tool_input: { command: 'ls', file_path: 'notes.txt' },
    };
    return { ...fillCommand(`{ ${written.trim()}\n} <<< ${quoteForShell(JSON.stringify(input))}`, index), written };
  });
}

export function commandsFromJsonHooks(text: string, index: SkillIndex): HookCommand[] {
  const hooks = tryOrUndefined(() => parseJson(text));
  return commandsFromHooks(hooks, index);
}
