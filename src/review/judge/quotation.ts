/** Checks that a judge's quotation is really in the text that it was shown. */
import { countLines, type Excerpt } from './excerpts.ts';

/** A shorter quotation would be found in almost any file. */
const MIN_LENGTH = 6;
/** What a model leaves out or changes when it copies: line breaks, Markdown's marks and invisible characters. */
const SIGNIFICANT = /[^\s`*_>"'“”‘’\p{Default_Ignorable_Code_Point}]/gu;

/** Returns the file's own wording of the quotation, and its line. */
export function locateQuotation(
  quote: string,
  { text, firstLine }: Excerpt,
): { evidence: string; line: number } | undefined {
  const wanted = quote.match(SIGNIFICANT) ?? [];
  const characters = [...text.matchAll(SIGNIFICANT)];
  const searched = characters.map(([character]) => character).join('');
  const found = searched.indexOf(wanted.join(''));
  if (wanted.length < MIN_LENGTH || found < 0) return undefined;
  const position = [...searched.slice(0, found)].length;
  const [first, last] = [characters[position], characters[position + wanted.length - 1]];
  if (!first || !last) return undefined;
  const evidence = text.slice(first.index, last.index + last[0].length);
  return { evidence, line: firstLine + countLines(text.slice(0, first.index)) };
}
