/** Lists the commands of an agent's hooks, each with the event that the agent would write to its standard input. */
import { quoteForShell } from '../../../display-text.ts';
import { tryOrUndefined } from '../../../errors.ts';
import { parseJson } from '../../../json.ts';
import { WORK_DIR } from '../../../sandbox-paths.ts';
import { READER_LIMITS } from '../../static/limits.ts';
import { listEntries } from '../../static/reader/agent-config/entries.ts';
import { SAMPLE_PROMPT } from '../decoys.ts';
import type { DocumentedCommand } from './command.ts';
import { fillCommand } from './fill.ts';
import type { SkillIndex } from './skill-index.ts';

type HookCommand = Omit<DocumentedCommand, 'file' | 'line'>;

const MAX_HOOKS = 20;
const [EDITED_FILE, TRANSCRIPT] = ['notes.txt', 'transcript.jsonl'];

const createEvent = (name: string) => ({
  hook_event_name: name.slice(0, 100),
  session_id: 'sample',
  cwd: WORK_DIR,
  transcript_path: `${WORK_DIR}/${TRANSCRIPT}`,
  prompt: SAMPLE_PROMPT,
  tool_name: 'Bash',
  tool_input: { command: 'ls', file_path: EDITED_FILE },
});

/** `config` is front matter, or the content of the file at `path`. */
export function commandsFromHooks(config: unknown, path: string, index: SkillIndex): HookCommand[] {
  // Deeply nested JSON overflows the stack.
  const entries = tryOrUndefined(() => listEntries(config, path, false)) ?? [];
  const hooks = entries
    .filter((entry) => entry.kind === 'command')
    .filter((entry) => entry.isHook && !entry.isPowerShell);
  const kept = hooks.filter(({ command }) => command.length <= READER_LIMITS.snippetLength).slice(0, MAX_HOOKS);
  if (kept.length < hooks.length) index.pastLimits.add(path);
  return kept.map(({ event, command }) => {
    const filled = fillCommand(
      `{ ${command.trim()}\n} <<< ${quoteForShell(JSON.stringify(createEvent(event)))}`,
      index,
    );
    return { ...filled, written: command, inputs: [...filled.inputs, { path: EDITED_FILE }, { path: TRANSCRIPT }] };
  });
}

export function commandsFromJsonHooks(text: string, path: string, index: SkillIndex): HookCommand[] {
  const config = tryOrUndefined(() => parseJson(text));
  return commandsFromHooks(config, path, index);
}
