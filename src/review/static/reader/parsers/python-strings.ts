/** Decodes Python string literals. */

const ESCAPE = /\\(?:x(\p{AHex}{2})|u(\p{AHex}{4})|U(000\p{AHex}{5})|([0-7]{1,3})|([\n\\'"nrt]))/gu;
const SIMPLE: Record<string, string> = { '\n': '', n: '\n', r: '\r', t: '\t' };

/** Returns the lengths of the literal's delimiters, and a function that decodes the escapes between them. */
export function parseQuoting(literal: string) {
  const [opening = '', prefix = '', quotes = ''] = /^([a-z]*)('''|"""|'|")/i.exec(literal) ?? [];
  const unescaped = (piece: string): string =>
    piece.replace(ESCAPE, (_, byte?: string, short?: string, long?: string, octal?: string, simple = '') => {
      const hex = byte ?? short ?? long;
      if (hex) return String.fromCodePoint(Number.parseInt(hex, 16));
      return octal ? String.fromCodePoint(Number.parseInt(octal, 8)) : (SIMPLE[simple] ?? simple);
    });
  return { opening: opening.length, closing: quotes.length, unescaped: /r/i.test(prefix) ? String : unescaped };
}
