/** Writing a skill's text where a person reads it. */

import { escapeControlChars, formatJson, toSingleLine } from '../display-text.ts';
import type { SandboxError } from '../errors.ts';

export { escapeControlChars, formatColumns, formatJson, type Row, toSingleLine } from '../display-text.ts';

export const EXIT_USAGE = 2;

export const indent = (text: string, margin = '  '): string =>
  escapeControlChars(text).replace(/\n+$/, '').replace(/^/gm, margin);

export function formatError({ code, message, hint }: { code: string; message: string; hint: string }): string {
  return `${code}: ${indent(message).trimStart()}\nHint: ${indent(hint).trimStart()}\n`;
}

/** What a command that gives no envelope prints for a failure under `--json`. */
export const formatErrorAsJson = ({ code, message, hint, details }: SandboxError): string =>
  formatJson({ status: 'error', data: null, error: { code, message, hint, details } });

/** Rows under a heading. Put what may be long, or wide, in the last column. */
export function formatTable(heading: string[], rows: string[][], ifEmpty: string): string {
  if (rows.length === 0) return `${ifEmpty}\n`;
  const cells = [heading, ...rows].map((row) => row.map((cell) => toSingleLine(cell).replaceAll('\t', ' ')));
  const widths = heading.map((_, column) => cells.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0));
  const lines = cells.map((row) =>
    row.map((cell, column) => cell.padEnd(column < row.length - 1 ? Number(widths[column]) : 0)),
  );
  return lines.map((line) => `${line.join('  ').trimEnd()}\n`).join('');
}
