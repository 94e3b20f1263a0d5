/** Splits Python source into tokens. The fields of an f-string are tokenized too, and may nest as in Python 3.12. */
import type { Span } from '../../file-report.ts';

export interface Token extends Span {
  type: 'name' | 'number' | 'string' | 'operator' | 'newline' | 'end';
  /** Empty for a string, so that it is never taken for a keyword. */
  text: string;
  /** For a string: its literal pieces, and the tokens of each replacement field. */
  pieces?: (string | Token[])[];
  /** The indentation of the logical line that the token is in. */
  indent: number;
}

const SPACE = /(?:[ \t\f]|\\\n)+|#[^\n]*/y;
const STRING_START = /([a-zA-Z]{0,2})('''|"""|'|")/y;
const STRING_PREFIX = /^(r?[bft]?|[bft]r|ur?)$/i;
const PLAIN_TOKENS: [Token['type'], RegExp][] = [
  ['name', /[\p{XID_Start}_\uf600-\uf7ff][\p{XID_Continue}\uf600-\uf7ff]*/uy],
  ['number', /0[xX][\da-fA-F_]+|0[bBoO][\d_]+|(?:\d[\d_]*\.?[\d_]*|\.\d[\d_]*)(?:[eE][+-]?\d[\d_]*)?[jJ]?/y],
  ['operator', /\.\.\.|->|(?:\*\*|\/\/|<<|>>|[-+*/%@&|^<>=!:])=?|[^\n]/y],
];
const ESCAPE = /\\(?:x(\p{AHex}{2})|u(\p{AHex}{4})|U(000\p{AHex}{5})|([0-7]{1,3})|([\n\\'"nrt]))/gu;
const SIMPLE_ESCAPES: Record<string, string> = { '\n': '', n: '\n', r: '\r', t: '\t' };

const decodeEscapes = (literal: string): string =>
  literal.replace(ESCAPE, (_, byte?: string, short?: string, long?: string, octal?: string, simple = '') => {
    const hex = byte ?? short ?? long;
    if (hex) return String.fromCodePoint(Number.parseInt(hex, 16));
    return octal ? String.fromCodePoint(Number.parseInt(octal, 8)) : (SIMPLE_ESCAPES[simple] ?? simple);
  });

/** A form feed resets the count, and a tab moves to the next multiple of eight. */
const measureIndent = (space: string): number =>
  [...space.replace(/^.*\f/s, '').replace(/\\\n.*/s, '')].reduce(
    (width, character) => (character === '\t' ? width + 8 - (width % 8) : width + 1),
    0,
  );

export class Tokenizer {
  /** The offset of the first string that is not closed. */
  errorAt?: number;
  readonly #source: string;
  #position = 0;
  #indent = 0;

  constructor(source: string) {
    this.#source = source;
  }

  /** Reads to the end of the source or, in a replacement field, to the end of its expression. */
  read(isField = false): Token[] {
    const tokens: Token[] = [];
    let depth = 0;
    while (this.#position < this.#source.length) {
      const isLineStart = !isField && (tokens.at(-1)?.type ?? 'newline') === 'newline';
      const space = this.#match(SPACE)?.[0];
      if (space !== undefined) {
        if (isLineStart) this.#indent = measureIndent(space);
        continue;
      }
      const start = this.#position;
      const next = this.#source.charAt(start);
      if (isField && depth === 0 && /^([:}]|![^=])/.test(this.#source.slice(start, start + 2))) break;
      if (next === '\n') {
        this.#position++;
        if (depth > 0 || isField) continue;
        if (!isLineStart) tokens.push(this.#token('newline', '', start));
        this.#indent = 0;
        continue;
      }
      if ('([{'.includes(next)) depth++;
      else if (')]}'.includes(next)) depth = Math.max(0, depth - 1);
      tokens.push(this.#readString() ?? this.#readPlain());
    }
    tokens.push({ ...this.#token('end', '', this.#position), indent: -1 });
    return tokens;
  }

  #match(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.#position;
    const match = pattern.exec(this.#source);
    if (match) this.#position = pattern.lastIndex;
    return match;
  }

  #token(type: Token['type'], text: string, start: number): Token {
    return { type, text, start, end: this.#position, indent: this.#indent };
  }

  #readPlain(): Token {
    const start = this.#position;
    const [type = 'operator'] = PLAIN_TOKENS.find(([, pattern]) => this.#match(pattern)) ?? [];
    return this.#token(type, this.#source.slice(start, this.#position).normalize('NFKC'), start);
  }

  #readString(): Token | undefined {
    const start = this.#position;
    const [, prefix = '', quotes] = this.#match(STRING_START) ?? [];
    if (!quotes || !STRING_PREFIX.test(prefix)) {
      this.#position = start;
      return undefined;
    }
    const [isRaw, hasFields] = [/r/i.test(prefix), /[ft]/i.test(prefix)];
    const pieces: (string | Token[])[] = [];
    let literal = '';
    const endLiteral = () => {
      pieces.push(isRaw ? literal : decodeEscapes(literal));
      literal = '';
    };
    while (!this.#source.startsWith(quotes, this.#position)) {
      const [next = '', following = ''] = [this.#source[this.#position], this.#source[this.#position + 1]];
      if (next === '' || (next === '\n' && quotes.length === 1)) {
        this.errorAt ??= start;
        this.#position -= quotes.length;
        break;
      }
      if (next === '\\') literal += this.#readEscape(isRaw, hasFields);
      else if (hasFields && next === '{' && following !== '{') {
        endLiteral();
        pieces.push(...this.#readField());
      } else {
        literal += next;
        this.#position += hasFields && '{}'.includes(next) && following === next ? 2 : 1;
      }
    }
    this.#position += quotes.length;
    endLiteral();
    return { ...this.#token('string', '', start), pieces };
  }

  /** A backslash keeps a quote from ending the string, but does not keep a brace from starting a field. */
  #readEscape(isRaw: boolean, hasFields: boolean): string {
    const named = isRaw || !hasFields ? null : this.#match(/\\N\{[\w -]*\}/y);
    return (named ?? this.#match(hasFields ? /\\[^{}]?/y : /\\.?/sy))?.[0] ?? '';
  }

  /** Returns the field's expression, followed by those in its format specification. */
  #readField(): Token[][] {
    this.#position++;
    const fields = [this.read(true)];
    while (this.#match(/[^{}]*/y) && this.#source[this.#position] === '{') fields.push(...this.#readField());
    this.#position++;
    return fields;
  }
}
