/** The files that each of the soak's skills is given, and those that it must leave. */

export type Files = Record<string, string>;

const rowsOf = (mark: string) => `${mark},row\n`.repeat(4000);

export const inputsOf = (skill: string, mark: string): Files =>
  skill === 'edit' ? { 'rows.txt': rowsOf(mark), 'old.txt': mark } : {};

export function outputsOf(skill: string, mark: string): Files {
  if (skill === 'visit' || skill === 'boxed') return { 'mark.txt': mark };
  if (skill !== 'edit') return {};
  const parts = Array.from({ length: 8 }, (_, n) => [`parts/${n % 2}/${n}.txt`, n < 7 ? mark.repeat(4 ** n) : '']);
  return { 'rows.txt': rowsOf(mark).toUpperCase() + mark, ...Object.fromEntries(parts) };
}
