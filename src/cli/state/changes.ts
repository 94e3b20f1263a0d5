/** `sandbox changes`. */
import { CHANGE_SET_STATES } from '../../broker/envelope.ts';
import type { ChangeSetSummary } from '../../operations/changes.ts';
import { columns, harmless, oneLine, table } from '../terminal.ts';
import { changeLines } from '../view.ts';
import { type Action, shown, toCount, toWord } from './action.ts';

function heading({ executionId, state, reasons, skill, caller, folder, expiresAt }: ChangeSetSummary): string {
  return columns([
    ['Change set', executionId],
    ['Skill', skill],
    ['Caller', caller === 'local' ? undefined : caller],
    ['Folder', folder],
    ['State', state],
    ['Because', state === 'held' ? reasons : undefined],
    ['Kept until', state === 'discarded' ? undefined : expiresAt],
  ]);
}

const summary = (what: string) => (set: ChangeSetSummary) =>
  [`${what} ${set.executionId} in ${set.folder}:`, ...changeLines(set.files)]
    .map((line) => `${oneLine(line)}\n`)
    .join('');

export const CHANGE_ACTIONS = {
  async 'changes list'({ changes }, _args, { status, limit }) {
    const filter = { state: toWord('--status', status, CHANGE_SET_STATES), limit: toCount('--limit', limit) };
    return shown(await changes.list(filter), (all) => {
      const rows = all.map((set) => [
        set.executionId,
        set.createdAt,
        set.state,
        String(set.files.length),
        set.skill,
        set.folder,
      ]);
      return table(['id', 'when', 'state', 'files', 'skill', 'folder'], rows, 'There are no change sets.');
    });
  },
  'changes show': async ({ changes }, [id = '']) =>
    shown(await changes.show(id), (set) => `${heading(set)}\n${harmless(set.diff)}`),
  'changes apply': async ({ changes }, [id = ''], { by, remember }) =>
    shown(await changes.apply(id, { by, remember }), summary('Applied')),
  'changes undo': async ({ changes }, [id = '']) => shown(await changes.undo(id), summary('Undid')),
  'changes discard': async ({ changes }, [id = '']) =>
    shown(await changes.discard(id), ({ executionId }) => `Discarded ${executionId}.\n`),
  'changes export': async ({ changes }, [id = '', folder = ''], { original }) =>
    shown(await changes.export(id, folder, { original }), () => `Copied the files to ${oneLine(folder)}.\n`),
} satisfies Record<string, Action>;
