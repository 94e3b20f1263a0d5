/** Formats a call's envelope as readable text for a terminal. */
import type { ChangedFile, Envelope, EnvelopeError, Meta } from '../broker/envelope.ts';
import { compareGitDataLast } from '../changes/change-set.ts';
import { escapeControlChars, formatError, formatJson, indent, toSingleLine } from './terminal.ts';

const MAX_FILES_SHOWN = 20;

export function formatChangedFiles(files: ChangedFile[], isUndo = false): string[] {
  // An undo leaves in place the git objects that newer work may need, so it cannot list them as removed.
  const listed = isUndo ? files.filter(({ path }) => !/(^|\/)\.git\/(.*\/)?objects\//.test(path)) : files;
  const lines = listed
    .toSorted(compareGitDataLast)
    .slice(0, MAX_FILES_SHOWN)
    .map(({ change, path, bytes, link }) => {
      if (isUndo) return `  ${change === 'created' ? 'removed ' : 'restored'} ${path}`;
      const detail = change === 'deleted' ? '' : link === undefined ? ` (${bytes} bytes)` : ` -> ${link}`;
      return `  ${change.padEnd(8)} ${path}${detail}`;
    });
  return listed.length > lines.length ? [...lines, `  and ${listed.length - lines.length} more`] : lines;
}

/** Formats everything but the result: the error, denials, warnings, and the files that were saved. */
export function formatDiagnostics(error: EnvelopeError | null, meta: Meta): string {
  const { denials, warnings, files, outDir, exitCode, logs } = meta;
  const { stack, skillMessage } = error?.details ?? {};
  const lines = [
    ...denials.map(({ kind, target, reason }) => `Denied (${kind}): ${target}: ${reason}`),
    ...warnings.map((warning) => `Warning: ${warning}`),
    ...(outDir ? [`Saved in ${outDir}:`, ...formatChangedFiles(files.filter(({ saved }) => saved))] : []),
  ];
  // A program's message only repeats the end of its stderr, which has been shown.
  const trace = stack ?? (exitCode !== null && logs.stderr ? undefined : skillMessage);
  return (
    (error ? formatError(error) : '') +
    (trace ? `${indent(String(trace), '| ')}\n` : '') +
    lines.map((line) => `${toSingleLine(line)}\n`).join('')
  );
}

export function formatEnvelope({ status, data, error, meta }: Envelope): string {
  const { stdout, stderr } = meta.logs;
  // A program's stdout is already shown as its data, and an uncaught error's stack is shown with the error.
  const logs = [meta.exitCode === null ? stdout : '', stderr === `${error?.details.stack}\n` ? '' : stderr];
  const logText = logs.map((log) => log && `${indent(log, '| ')}\n`).join('');
  const result = typeof data === 'string' ? escapeControlChars(data).replace(/\n?$/, '\n') : formatJson(data);
  const summary = [status, meta.skill, meta.backend, `${Math.round(meta.durationMs)} ms`].filter(Boolean).join(' · ');
  return `${logText}${data === null ? '' : result}${formatDiagnostics(error, meta)}${summary}\n`;
}
