/** An envelope, for a person at a terminal. */
import type { ChangedFile, Envelope, EnvelopeError, Meta } from '../broker/envelope.ts';
import { gitDataLast } from '../changes/change-set.ts';
import { describeError, harmless, indented, oneLine, toJson } from './terminal.ts';

const MOST_FILES_SHOWN = 20;

export function changeLines(files: ChangedFile[]): string[] {
  const lines = files
    .toSorted(gitDataLast)
    .slice(0, MOST_FILES_SHOWN)
    .map(({ change, path, bytes, link }) => {
      const detail = change === 'deleted' ? '' : link === undefined ? ` (${bytes} bytes)` : ` -> ${link}`;
      return `  ${change.padEnd(8)} ${path}${detail}`;
    });
  return files.length > lines.length ? [...lines, `  and ${files.length - lines.length} more`] : lines;
}

/** The error, the denials and the warnings, and where any files went. */
export function remarksOf(error: EnvelopeError | null, { denials, warnings, files, outDir }: Meta): string {
  const { stack, skillMessage } = error?.details ?? {};
  const lines = [
    ...denials.map(({ kind, target, reason }) => `Denied (${kind}): ${target}: ${reason}`),
    ...warnings.map((warning) => `Warning: ${warning}`),
    ...(outDir ? [`Saved in ${outDir}:`, ...changeLines(files.filter(({ saved }) => saved))] : []),
  ];
  const said = stack ?? skillMessage;
  return (
    (error ? describeError(error) : '') +
    (said ? `${indented(String(said), '| ')}\n` : '') +
    lines.map((line) => `${oneLine(line)}\n`).join('')
  );
}

export function readableView({ status, data, error, meta }: Envelope): string {
  const { stdout, stderr } = meta.logs;
  // A program's stdout is its data, and the stack of its uncaught error is shown with the error.
  const logs = [meta.exitCode === null ? stdout : '', stderr === `${error?.details.stack}\n` ? '' : stderr].filter(
    Boolean,
  );
  const shown = data === null ? '' : typeof data === 'string' ? harmless(data).replace(/\n?$/, '\n') : toJson(data);
  const summary = [status, meta.skill, meta.backend, `${Math.round(meta.durationMs)} ms`].filter(Boolean).join(' · ');
  return `${logs.map((log) => `${indented(log, '| ')}\n`).join('')}${shown}${remarksOf(error, meta)}${summary}\n`;
}
