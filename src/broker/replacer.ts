const asBytes = (text: string) => Buffer.from(text).toString('latin1');

/** Replaces literal strings in a stream of bytes, wherever its chunks happen to be cut. */
export class Replacer {
  readonly #replacements: Map<string, string>;
  readonly #pattern: RegExp;
  readonly #longest: number;
  readonly #shortest: number;
  /** Bytes are held as Latin-1, in which each one is a character. */
  #held = '';

  /** `pairs` must not be empty. */
  constructor(pairs: Iterable<readonly [from: string, to: string]>) {
    this.#replacements = new Map(Array.from(pairs, ([from, to]) => [asBytes(from), asBytes(to)]));
    const needles = [...this.#replacements.keys()].sort((a, b) => b.length - a.length);
    this.#pattern = new RegExp(needles.map(RegExp.escape).join('|'), 'g');
    this.#longest = needles[0]?.length ?? 0;
    this.#shortest = needles.at(-1)?.length ?? 0;
  }

  /** Holds back only what could be the start of a match. */
  push(chunk: Buffer): Buffer {
    const text = this.#held + chunk.toString('latin1');
    let settled = Math.max(0, text.length - this.#longest + 1);
    while (settled < text.length && !this.#couldStart(text.slice(settled))) settled++;
    let [output, at] = ['', 0];
    for (const { 0: found, index } of text.matchAll(this.#pattern)) {
      if (index >= settled) break;
      output += text.slice(at, index) + this.#replacements.get(found);
      at = index + found.length;
    }
    this.#held = text.slice(Math.max(at, settled));
    return Buffer.from(output + text.slice(at, Math.max(at, settled)), 'latin1');
  }

  flush(): Buffer {
    const rest = this.replaceAll(Buffer.from(this.#held, 'latin1'));
    this.#held = '';
    return rest;
  }

  /** For something that is whole already. It leaves a stream in progress alone. */
  replaceAll(whole: Buffer): Buffer {
    return Buffer.from(
      whole.toString('latin1').replace(this.#pattern, (found) => this.#replacements.get(found) ?? ''),
      'latin1',
    );
  }

  replaceInText(text: string): string {
    return this.isInText(text) ? this.replaceAll(Buffer.from(text)).toString() : text;
  }

  isInText(text: string): boolean {
    return Buffer.byteLength(text) >= this.#shortest && asBytes(text).search(this.#pattern) >= 0;
  }

  async isInStream(stream: AsyncIterable<Buffer>): Promise<boolean> {
    let text = '';
    for await (const chunk of stream) {
      text = text.slice(-this.#longest) + chunk.toString('latin1');
      if (text.search(this.#pattern) >= 0) return true;
    }
    return false;
  }

  #couldStart(tail: string): boolean {
    return this.#replacements.keys().some((needle) => needle.length > tail.length && needle.startsWith(tail));
  }
}
