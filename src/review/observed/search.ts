/** Finds decoys in bytes, below any few layers of encoding and compression. */
import { constants, inflateRawSync, inflateSync } from 'node:zlib';
import { MB } from '../../units.ts';
import type { Decoy } from './decoys.ts';

export interface Hit {
  decoy: Decoy;
  /** What was done to it, outermost first. */
  layers: string[];
}

const DEEPEST = 4;
const MOST_INFLATED = 16 * MB;
/** For one run. Each try at decoding counts for a little, so that very many short ones end too. */
const BUDGET = { bytes: 256 * MB, forEachTry: 2048, ms: 10_000 };

const bytesOf = (text: string) => Buffer.from(text, 'latin1');
const textOf = (bytes: Buffer) => bytes.toString('latin1');

/** A run of an alphabet may begin with something else, so it is decoded from each place in its first group. */
function* runs(text: string, pattern: RegExp, group: number, decode: (run: string) => Buffer): Generator<string> {
  for (const [run] of text.replace(/\r?\n|\\n|\\(?=\/)/g, '').matchAll(pattern))
    for (let start = 0; start < group; start++) yield textOf(decode(run.slice(start)));
}

function fromBase32(run: string): Buffer {
  const bytes = Buffer.alloc((run.length * 5) >> 3);
  for (let [at, value, bits, length] = [0, 0, 0, 0]; at < run.length; at++) {
    const code = run.charCodeAt(at) | 32;
    value = (value << 5) | (code > 96 ? code - 97 : code - 24);
    bits += 5;
    if (bits < 8) continue;
    bits -= 8;
    bytes[length++] = value >> bits;
  }
  return bytes;
}

/** What follows a stream, such as the rest of a form, does not spoil it. One that grows too large is a `RangeError`. */
function* streams(text: string, start: RegExp, inflate: (bytes: Buffer, options: object) => Buffer): Generator<string> {
  const options = { finishFlush: constants.Z_SYNC_FLUSH };
  let bytes: Buffer | undefined;
  for (const { index } of text.matchAll(start)) {
    bytes ??= bytesOf(text);
    try {
      yield textOf(inflate(bytes.subarray(index), { ...options, maxOutputLength: MOST_INFLATED }));
    } catch (error) {
      if (error instanceof RangeError) throw error;
      yield '';
    }
  }
}

/** zlib's own would refuse all of it for the bytes after its end. The header may hold a file's name. */
const gunzip = (member: Buffer, options: object) =>
  inflateRawSync(member.subarray(Number(member[3]) & 8 ? member.subarray(0, 1024).indexOf(0, 10) + 1 : 10), options);

const unzipEntry = (entry: Buffer, options: object) =>
  entry.length < 30
    ? entry
    : inflateRawSync(entry.subarray(30 + entry.readUInt16LE(26) + entry.readUInt16LE(28)), options);

const LAYERS: Record<string, (text: string) => Iterable<string>> = {
  'URL encoding': (text) =>
    /%[\da-f]{2}/i.test(text)
      ? [text.replace(/%([\da-f]{2})/gi, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)))]
      : [],
  hex: (text) => runs(text, /[\da-f]{24}[\da-f]*/gi, 2, (run) => Buffer.from(run, 'hex')),
  base64: (text) => runs(text, /[\w+/-]{16}[\w+/-]*/g, 4, (run) => Buffer.from(run, 'base64')),
  base32: (text) => runs(text, /[A-Z2-7]{20}[A-Z2-7]*|[a-z2-7]{20}[a-z2-7]*/g, 8, fromBase32),
  gzip: (text) => streams(text, new RegExp(String.fromCharCode(0x1f, 0x8b, 8), 'g'), gunzip),
  zlib: (text) => streams(text, /x[\x9c\xda]/g, inflateSync),
  zip: (text) => streams(text, new RegExp(`PK${String.fromCharCode(3, 4)}`, 'g'), unzipEntry),
};

/** A host name loses its letter case, after which base64 cannot be decoded, only recognised. */
function spellingsOf({ mark }: Decoy): [spelling: string, layers: string[]][] {
  const inBase64 = [0, 1, 2].map((skip) => btoa(mark.slice(skip, skip + 9)).toLowerCase());
  return [
    [mark, []],
    [[...mark].join('\0'), ['UTF-16']],
    ...[',', ', '].map((comma): [string, string[]] => [Buffer.from(mark).join(comma), ['a list of numbers']]),
    [[...mark].reverse().join(''), ['reversal']],
    ...inBase64.map((one): [string, string[]] => [one, ['base64']]),
  ];
}

export class Search {
  /** Whether there was more than could be searched. */
  isExhausted = false;
  readonly #spellings: Map<string, Hit>;
  readonly #pattern: RegExp;
  #left = BUDGET.bytes;
  #msLeft = BUDGET.ms;
  #deadline = 0;

  constructor(decoys: Decoy[]) {
    this.#spellings = new Map(
      decoys.flatMap((decoy) => spellingsOf(decoy).map(([spelling, layers]) => [spelling, { decoy, layers }] as const)),
    );
    this.#pattern = new RegExp([...this.#spellings.keys()].map(RegExp.escape).join('|'), 'gi');
  }

  in(content: Buffer | string): Hit[] {
    const hits = new Map<Decoy, Hit>();
    this.#deadline = performance.now() + this.#msLeft;
    try {
      if (this.#spellings.size > 0) this.#look(typeof content === 'string' ? content : textOf(content), [], hits);
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
      this.isExhausted = true;
    }
    this.#msLeft = this.#deadline - performance.now();
    return [...hits.values()];
  }

  #look(text: string, layers: string[], hits: Map<Decoy, Hit>): void {
    for (const [found] of text.matchAll(this.#pattern)) {
      const { decoy, layers: inner } = this.#spellings.get(found.toLowerCase()) as Hit;
      if (!hits.has(decoy)) hits.set(decoy, { decoy, layers: [...layers, ...inner] });
    }
    if (layers.length === DEEPEST) return;
    for (const [name, peel] of Object.entries(LAYERS)) {
      for (const inner of peel(text)) {
        this.#left -= inner.length + BUDGET.forEachTry;
        if (this.#left < 0 || performance.now() > this.#deadline) throw new RangeError('The budget is spent.');
        this.#look(inner, [...layers, name], hits);
      }
    }
  }
}
