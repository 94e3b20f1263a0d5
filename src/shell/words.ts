/** Converts unbash's words to their text without quotes, and remembers where each character was in the source. */
import type { HereDocBody, Word, WordPart } from 'unbash';

/** Returns the offsets, in the outermost shell text, of the characters that spell a range of some inner text. */
export type Locate = (start: number, end: number) => number[];

export interface ShellWord {
  /** The word without its quotes and escapes. Variables and substitutions stay as they were typed: `$HOME/a b`. */
  value: string;
  /** Whether the word has no variable and no substitution. It may still be a glob. */
  isLiteral: boolean;
  /** The offsets of the word's first and last characters, which may be quotes. */
  offset: number | undefined;
  lastOffset: number | undefined;
  /** Locates a range of `value`. The result leaves out the quotes, and is empty for text that cannot be located. */
  locate: Locate;
}

/** A run of a word's characters. `text` is how the source spells `value`, from the offset `pos`. */
interface Piece {
  value: string;
  text: string;
  pos: number;
  isExpansion?: boolean;
}

export const listOffsets: Locate = (start, end) => Array.from({ length: end - start }, (_, index) => start + index);

function toPieces(part: WordPart): Piece[] {
  const { type, text, pos } = part;
  if (type === 'DoubleQuoted' || type === 'LocaleString') return part.parts.flatMap(toPieces);
  if (type === 'Literal') return [part];
  if (type === 'SingleQuoted') return [{ value: part.value, text: part.value, pos: pos + 1 }];
  if (type === 'AnsiCQuoted') return [{ value: part.value, text: text.slice(2, -1), pos: pos + 2 }];
  const isPattern = type === 'Glob' || type === 'ExtendedGlob' || type === 'BraceExpansion';
  return [{ value: text, text, pos, isExpansion: !isPattern }];
}

/** Returns the source range of each character of the piece's value, with its backslash if it has one. */
function alignCharacters({ value, text, pos }: Piece): [start: number, end: number][] {
  let index = 0;
  return value.split('').map((character) => {
    const start = index;
    while (value !== text && text.startsWith('\\\n', index)) index += 2;
    const isEscaped = value !== text && text[index] === '\\' && (character !== '\\' || text[index + 1] === '\\');
    index += isEscaped ? 2 : 1;
    return [pos + start, pos + index];
  });
}

/** `locateSource` locates a range of the text that `node` was parsed from. */
export function toShellWord(node: Word | HereDocBody, locateSource: Locate): ShellWord {
  const { text, pos } = node;
  const pieces: Piece[] =
    node.type === 'HereDocBody'
      ? [{ value: text, text, pos, isExpansion: node.parts?.some(({ type }) => type !== 'Literal') }]
      : (node.parts?.flatMap(toPieces) ?? [node]);
  let ranges: [number, number][] | undefined;
  return {
    value: pieces.map(({ value }) => value).join(''),
    isLiteral: !pieces.some(({ isExpansion }) => isExpansion),
    offset: locateSource(pos, pos + 1)[0],
    lastOffset: locateSource(node.end - 1, node.end).at(-1),
    locate(start, end) {
      ranges ??= pieces.flatMap(alignCharacters);
      return ranges.slice(start, end).flatMap((range) => locateSource(...range));
    },
  };
}
