/** Formats a call's envelope as readable text for a terminal. */
import type { Envelope, EnvelopeError, Meta } from '../broker/envelope.ts';
import { escapeControlChars, formatError, formatJson, indent, toSingleLine } from './terminal.ts';

/** Formats the error, denials and warnings, and the diff of a dry run. */
export function formatDiagnostics(error: EnvelopeError | null, meta: Meta): string {
  const { denials, warnings, changes, exitCode, logs } = meta;
  const { stack, skillMessage } = error?.details ?? {};
  const lines = [
    ...denials.map(({ kind, target, reason }) => `Denied (${kind}): ${target}: ${reason}`),
    ...warnings.map((warning) => `Warning: ${warning}`),
  ];
  // A program's message only repeats the end of its stderr, which has been shown.
  const trace = stack ?? (exitCode !== null && logs.stderr ? undefined : skillMessage);
  return (
    escapeControlChars(changes?.diff ?? '') +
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
