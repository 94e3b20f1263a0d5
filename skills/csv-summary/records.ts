/** Splits text into records and fields, by RFC 4180 with any line ending and with spaces allowed around quotes. */

/** The start of each field of a record, then one past its end. Offsets take far less memory than strings. */
export type FieldOffsets = number[];

const [LF, CR, SPACE, QUOTE] = [10, 13, 32, 34];

export class CsvSource {
  readonly text: string;
  readonly separator: string;

  constructor(text: string, separator: string) {
    this.text = text;
    this.separator = separator;
  }

  *records(from: number): Generator<FieldOffsets> {
    const { text } = this;
    const separator = this.separator.charCodeAt(0);
    const endsField = (at: number): boolean => {
      const code = text.charCodeAt(at);
      return code === separator || code === LF || code === CR || at >= text.length;
    };
    for (let at = from; at < text.length; ) {
      const bounds = [at];
      do {
        while (text.charCodeAt(at) === SPACE && !endsField(at)) at++;
        if (text.charCodeAt(at) === QUOTE) at = this.#skipQuoted(at, endsField);
        else while (!endsField(at)) at++;
        bounds.push(++at);
      } while (text.charCodeAt(at - 1) === separator);
      if (text.startsWith('\r\n', at - 1)) at++;
      yield bounds;
    }
  }

  #skipQuoted(start: number, endsField: (at: number) => boolean): number {
    let at = start;
    do {
      at = this.text.indexOf('"', at + 1) + 1;
      if (at === 0) throw new Error(`Line ${this.lineAt(start)} opens a quote that is never closed.`);
    } while (this.text.charCodeAt(at) === QUOTE);
    while (this.text.charCodeAt(at) === SPACE && !endsField(at)) at++;
    if (endsField(at)) return at;
    throw new Error(
      `Line ${this.lineAt(start)} has text after a closing quote. Close the field, or write a quote inside it as "".`,
    );
  }

  /** Returns the unquoted value between two neighbouring offsets. */
  field(start: number, next: number): string {
    const raw = this.text.slice(start, next - 1).trim();
    const quoted = raw.length > 1 && raw.startsWith('"') && raw.endsWith('"');
    return quoted ? raw.slice(1, -1).replaceAll('""', '"').trim() : raw;
  }

  fields(bounds: FieldOffsets): string[] {
    return bounds.slice(1).map((next, index) => this.field(bounds[index] ?? 0, next));
  }

  /** Scans from the start of the text on every call, so use it only for messages. */
  lineAt(offset = 0): number {
    let line = 1;
    for (let at = 0; at < offset; at++) {
      const code = this.text.charCodeAt(at);
      if (code === LF || (code === CR && this.text.charCodeAt(at + 1) !== LF)) line++;
    }
    return line;
  }

  /** Describes a record for a message: `line 3 ("Total,12")`. */
  describe(bounds: FieldOffsets): string {
    return `line ${this.lineAt(bounds[0])} (${quote(this.text.slice(bounds[0], bounds.at(-1)).trim())})`;
  }
}

export const truncate = (value: string): string =>
  value.length > 80 ? `${value.slice(0, 80).toWellFormed()}…` : value;
export const quote = (value: string): string => JSON.stringify(truncate(value));
