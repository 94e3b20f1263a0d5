/** The files that each of the soak's skills is given, and those that it must leave. */
import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';

export type Files = Record<string, string>;

export const createMark = (): string => `mark-${randomBytes(8).toString('hex')}`;

const rowsOf = (mark: string) => `${mark},row\n`.repeat(4000);

export const inputsOf = (skill: string, mark: string): Files =>
  skill === 'edit' ? { 'rows.txt': rowsOf(mark), 'old.txt': mark } : {};

export function outputsOf(skill: string, mark: string): Files {
  if (skill === 'visit' || skill === 'boxed') return { 'mark.txt': mark };
  if (skill !== 'edit') return {};
  const parts = Array.from({ length: 8 }, (_, n) => [`parts/${n % 2}/${n}.txt`, n < 7 ? mark.repeat(4 ** n) : '']);
  return { 'rows.txt': rowsOf(mark).toUpperCase() + mark, ...Object.fromEntries(parts) };
}

/** A workspace, before or after a call of `edit`. The call must leave its hidden file alone. */
export const projectOf = (mark: string, isEdited = false): Files => ({
  '.env': `KEY=${mark}`,
  ...(isEdited ? outputsOf : inputsOf)('edit', mark),
});

export function readFiles(folder: string): Files {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = files.map(({ parentPath, name }) => join(parentPath, name));
  return Object.fromEntries(paths.map((path) => [relative(folder, path), readFileSync(path, 'utf8')]));
}
