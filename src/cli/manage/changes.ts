/** Implements the `sandbox changes` commands. */
import { CHANGE_SET_STATES } from '../../broker/envelope.ts';
import { formatChangesCommand } from '../../changes/hints.ts';
import type { ChangeSetSummary } from '../../operations/changes.ts';
import { parseChoice, parseCount } from '../flags.ts';
import { formatFileList, formatUndoneFile } from '../format-changes.ts';
import { escapeControlChars, formatColumns, formatTable, toSingleLine } from '../terminal.ts';
import { type Action, toResult } from './action.ts';

function formatHeading({ executionId, state, reasons, skill, caller, folder, expiresAt }: ChangeSetSummary): string {
  return formatColumns([
    ['Change set', executionId],
    ['Skill', skill],
    ['Caller', caller === 'local' ? undefined : caller],
    ['Folder', folder],
    ['State', state],
    ['Held because', state === 'held' ? reasons : undefined],
    ['Kept until', state === 'discarded' ? undefined : expiresAt],
  ]);
}

export const CHANGE_ACTIONS = {
  async 'changes list'({ changes }, _args, { status, limit }) {
    const filter = { state: parseChoice('--status', status, CHANGE_SET_STATES), limit: parseCount('--limit', limit) };
    return toResult(await changes.list(filter), (all) => {
      const rows = all.map((set) => [
        set.executionId,
        set.createdAt,
        set.state,
        set.files.length,
        set.skill,
        set.folder,
      ]);
      return formatTable(['id', 'when', 'state', 'files', 'skill', 'folder'], rows, 'There are no change sets.');
    });
  },
  'changes show': async ({ changes }, [id = '']) =>
    toResult(await changes.show(id), (set) => `${formatHeading(set)}\n${escapeControlChars(set.diff)}`),
  'changes apply': async ({ changes }, [id = ''], { by, remember }, { store }) =>
    toResult(await changes.apply(id, { by, remember }), ({ executionId, folder, files }) => {
      const undo = toSingleLine(formatChangesCommand(store.dir, `undo ${executionId}`));
      return `${formatFileList(`Applied ${executionId} in ${folder}:`, files)}To undo: ${undo}\n`;
    }),
  async 'changes undo'({ changes }, [id = '']) {
    // Undoing a held set affects only the files that were saved, and its result no longer says which those were.
    const held = await changes.list({ state: 'held' });
    const set = await changes.undo(id);
    const partial = held.find(({ executionId }) => executionId === set.executionId);
    // A file that is still saved afterwards is a git object that newer work may need.
    const undone = set.files.filter(({ saved }, index) => !saved && (partial?.files[index]?.saved ?? true));
    return toResult(set, () => formatFileList(`Undid ${set.executionId} in ${set.folder}:`, undone, formatUndoneFile));
  },
  'changes discard': async ({ changes }, [id = '']) =>
    toResult(await changes.discard(id), ({ executionId }) => `Discarded ${executionId}.\n`),
  'changes export': async ({ changes }, [id = '', folder = ''], { original }) =>
    toResult(await changes.export(id, folder, { original }), () => `Copied the files to ${toSingleLine(folder)}.\n`),
} satisfies Record<string, Action>;
