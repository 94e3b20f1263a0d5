/** Implements the `sandbox changes` commands. */
import { CHANGE_SET_STATES } from '../../broker/envelope.ts';
import type { ChangeSetSummary } from '../../operations/changes.ts';
import { parseChoice, parseCount } from '../flags.ts';
import { formatChangedFiles } from '../format-envelope.ts';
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

const formatSummary = (verb: 'Applied' | 'Undid', set: ChangeSetSummary, files = set.files) =>
  [`${verb} ${set.executionId} in ${set.folder}:`, ...formatChangedFiles(files, verb === 'Undid')]
    .map((line) => `${toSingleLine(line)}\n`)
    .join('');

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
  'changes apply': async ({ changes }, [id = ''], { by, remember }) =>
    toResult(await changes.apply(id, { by, remember }), (set) => formatSummary('Applied', set)),
  async 'changes undo'({ changes }, [id = '']) {
    // Undoing a held set affects only the files that were saved, and its result no longer says which those were.
    const held = await changes.list({ state: 'held' });
    const set = await changes.undo(id);
    const files = held.find(({ executionId }) => executionId === set.executionId)?.files.filter(({ saved }) => saved);
    return toResult(set, () => formatSummary('Undid', set, files));
  },
  'changes discard': async ({ changes }, [id = '']) =>
    toResult(await changes.discard(id), ({ executionId }) => `Discarded ${executionId}.\n`),
  'changes export': async ({ changes }, [id = '', folder = ''], { original }) =>
    toResult(await changes.export(id, folder, { original }), () => `Copied the files to ${toSingleLine(folder)}.\n`),
} satisfies Record<string, Action>;
