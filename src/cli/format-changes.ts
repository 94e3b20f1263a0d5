/** Formats what a call has changed as a short list for a terminal. */
import type { ChangedFile, Meta } from '../broker/envelope.ts';
import { isPlainGitData } from '../changes/git-data.ts';
import { formatChangesCommand } from '../changes/hints.ts';
import { pluralize } from '../display-text.ts';
import { toSingleLine } from './terminal.ts';

const MAX_FILES_SHOWN = 20;

function formatFile({ change, path, bytes, link }: ChangedFile): string {
  const detail = change === 'deleted' ? '' : link === undefined ? ` (${pluralize(bytes, 'byte')})` : ` -> ${link}`;
  return `${change.padEnd(8)} ${path}${detail}`;
}

export const formatUndoneFile = ({ change, path }: ChangedFile): string =>
  `${change === 'created' ? 'removed ' : 'restored'} ${path}`;

/** One commit writes many objects, refs and logs, so git's plain data gets a single line. */
export function formatFileList(heading: string, files: ChangedFile[], format = formatFile): string {
  const { own = [], git = [] } = Object.groupBy(files, (file) => (isPlainGitData(file) ? 'git' : 'own'));
  const lines = own.slice(0, MAX_FILES_SHOWN).map(format);
  // Deletions must not go unmentioned because their paths sort last.
  const rest = Map.groupBy(own.slice(MAX_FILES_SHOWN), (file) => format(file).split(' ', 1)[0]);
  const counts = Array.from(rest, ([verb, { length }]) => `${length} ${verb}`);
  if (rest.size > 0) lines.push(`and ${own.length - MAX_FILES_SHOWN} more (${counts.join(', ')})`);
  if (git.length > 0) lines.push(`git's own data (${pluralize(git.length, 'file')})`);
  return [heading, ...lines.map((line) => `  ${line}`)].map((line) => `${toSingleLine(line)}\n`).join('');
}

/** With `stateDir`, the state folder that has the change set, it ends with the command that undoes or applies the set. */
export function formatChanges({ files, changes, outDir, executionId, replayOf }: Meta, stateDir?: string): string {
  const { saved = [], held = [] } = Object.groupBy(files, ({ saved }) => (saved ? 'saved' : 'held'));
  const heldHeading = changes?.hint === undefined ? 'Held, and not saved:' : 'Dry run, so nothing was saved:';
  const undo = stateDir && outDir && `To undo: ${formatChangesCommand(stateDir, `undo ${replayOf ?? executionId}`)}`;
  const lastLine = stateDir && (changes?.hint ?? undo);
  return [
    changes?.state === 'held' && (held.length > 0 || !outDir) ? formatFileList(heldHeading, held) : '',
    outDir ? formatFileList(`Saved in ${outDir}:`, saved) : '',
    lastLine ? `${toSingleLine(lastLine)}\n` : '',
  ].join('');
}
