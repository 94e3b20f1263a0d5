/** Tells the plain parts of shell text from its quotes and here-documents, in text that may not be valid shell yet. */

/** An escape, a quote, a comment or a here-document. Each may be unclosed, so that no match is ever backtracked. */
const NOT_PLAIN =
  /\\[^\n]|'[^']*'?|"(?:\\[\s\S]|[^"\\])*"?|(?<=^|\s)#.*|(?<!<)<<-? ?(['"]?)([A-Za-z_]\w{0,40})\1(.*)(?:[\s\S]*?\n[ \t]{0,20}\2(?=\n|$)|([\s\S]*))/g;

export const QUOTED = '\x01';
export const COMMENT = '\x02';
export const HERE_DOCUMENT = '\x03';
/** Ends the mask of text whose last here-document has no closing line yet. */
export const OPEN_HERE_DOCUMENT = '\x04';

/** Returns text of the same length, in which each character that is not plain is one of the marks above. */
export function maskQuoted(text: string): string {
  return text.replace(NOT_PLAIN, (match, _quote, delimiter?: string, rest = '', unclosed?: string) => {
    if (delimiter === undefined) return (match.startsWith('#') ? COMMENT : QUOTED).repeat(match.length);
    const lineLength = match.includes('\n') ? match.indexOf('\n') : match.length;
    // The rest of the line that opens a here-document is still part of the command.
    const line = QUOTED.repeat(lineLength - rest.length) + maskQuoted(rest.replaceAll('<<', QUOTED.repeat(2)));
    const mask = line.padEnd(match.length, HERE_DOCUMENT);
    return unclosed === undefined ? mask : mask.slice(0, -1) + OPEN_HERE_DOCUMENT;
  });
}

/** Like `replace`, with `pattern` matched against the mask. `replacer` gets the real text of the match. */
export function replacePlain(
  text: string,
  pattern: RegExp,
  replacer: (match: string, index: number) => string,
): string {
  let [result, end] = ['', 0];
  for (const { index, 0: match } of maskQuoted(text).matchAll(pattern)) {
    result += text.slice(end, index) + replacer(text.slice(index, index + match.length), index);
    end = index + match.length;
  }
  return result + text.slice(end);
}
