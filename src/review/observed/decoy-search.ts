/** Searches data for decoys, through up to four layers of encoding and compression. */
import { constants, inflateRawSync, inflateSync } from 'node:zlib';
import { MB } from '../../units.ts';
import type { Decoy } from './decoys.ts';

export interface DecoyMatch {
  decoy: Decoy;
  /** The encodings that were applied to the decoy, outermost first. */
  encodings: string[];
}

const MAX_ENCODING_DEPTH = 4;
const MAX_INFLATED_BYTES = 16 * MB;
/** The budget for one run. Each decoding attempt has a fixed cost, so that a flood of tiny ones also exhausts it. */
const BUDGET = { bytes: 256 * MB, bytesPerAttempt: 2048, ms: 10_000 };

const latin1Bytes = (text: string) => Buffer.from(text, 'latin1');
const latin1Text = (bytes: Buffer) => bytes.toString('latin1');

/** Decodes each match of `pattern` at every alignment, because unrelated characters may precede the encoded data. */
function* decodeRuns(text: string, pattern: RegExp, group: number, decode: (run: string) => Buffer): Generator<string> {
  for (const [run] of text.replace(/\r?\n|\\n|\\(?=\/)/g, '').matchAll(pattern))
    for (let start = 0; start < group; start++) yield latin1Text(decode(run.slice(start)));
}

const fromEscapes = (run: string) =>
  latin1Text(Buffer.from(Buffer.from(run.replace(/\\u/gi, ''), 'hex').swap16().toString('utf16le')));

function fromBase32(run: string): Buffer {
  const bytes = Buffer.alloc((run.length * 5) >> 3);
  for (let [pos, value, bits, length] = [0, 0, 0, 0]; pos < run.length; pos++) {
    const code = run.charCodeAt(pos) | 32;
    value = (value << 5) | (code > 96 ? code - 97 : code - 24);
    bits += 5;
    if (bits < 8) continue;
    bits -= 8;
    bytes[length++] = value >> bits;
  }
  return bytes;
}

/** Inflates a stream at each match of `start`, ignoring trailing data. Throws a `RangeError` if one is too large. */
function* inflateStreams(text: string, start: RegExp, inflate: (bytes: Buffer, options: object) => Buffer) {
  const options = { finishFlush: constants.Z_SYNC_FLUSH, maxOutputLength: MAX_INFLATED_BYTES };
  let bytes: Buffer | undefined;
  for (const { index } of text.matchAll(start)) {
    bytes ??= latin1Bytes(text);
    try {
      yield latin1Text(inflate(bytes.subarray(index), options));
    } catch (error) {
      if (error instanceof RangeError) throw error;
      yield '';
    }
  }
}

/** Skips the gzip header and its optional file name by hand, because `gunzipSync` rejects trailing data. */
const gunzip = (member: Buffer, options: object) =>
  inflateRawSync(member.subarray(Number(member[3]) & 8 ? member.subarray(0, 1024).indexOf(0, 10) + 1 : 10), options);

const unzipEntry = (entry: Buffer, options: object) =>
  entry.length < 30
    ? entry
    : inflateRawSync(entry.subarray(30 + entry.readUInt16LE(26) + entry.readUInt16LE(28)), options);

const DECODERS: Record<string, (text: string) => Iterable<string>> = {
  'URL encoding': (text) =>
    /%[\da-f]{2}/i.test(text)
      ? [text.replace(/%([\da-f]{2})/gi, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)))]
      : [],
  'Unicode escapes': (text) =>
    /\\u[\da-f]{4}/i.test(text) ? [text.replace(/(\\u[\da-f]{4}){1,64}/gi, fromEscapes)] : [],
  hex: (text) => decodeRuns(text, /[\da-f]{24}[\da-f]*/gi, 2, (run) => Buffer.from(run, 'hex')),
  base64: (text) => decodeRuns(text, /[\w+/-]{16}[\w+/-]*/g, 4, (run) => Buffer.from(run, 'base64')),
  base32: (text) => decodeRuns(text, /[A-Z2-7]{20}[A-Z2-7]*|[a-z2-7]{20}[a-z2-7]*/g, 8, fromBase32),
  gzip: (text) => inflateStreams(text, new RegExp(String.fromCharCode(0x1f, 0x8b, 8), 'g'), gunzip),
  zlib: (text) => inflateStreams(text, new RegExp(`x[${String.fromCharCode(1, 0x9c, 0xda)}]`, 'g'), inflateSync),
  zip: (text) => inflateStreams(text, new RegExp(`PK${String.fromCharCode(3, 4)}`, 'g'), unzipEntry),
};

/** Encodings that are matched without decoding. That includes base64 which has lost its letter case in a host name. */
function literalForms(decoy: Decoy): [text: string, match: DecoyMatch][] {
  const { token } = decoy;
  const form = (text: string, ...encodings: string[]): [string, DecoyMatch] => [
    text.toLowerCase(),
    { decoy, encodings },
  ];
  // The shorter forms of ordinary text would also match other text.
  if (decoy.isExcerpt) return [form(token), form(token.replaceAll(' ', '+'))];
  return [
    form(token),
    form([...token].join('\0'), 'UTF-16'),
    ...[',', ', '].map((comma) => form(Buffer.from(token).join(comma), 'a list of numbers')),
    form([...token].reverse().join(''), 'reversal'),
    ...[0, 1, 2].map((skip) => form(btoa(token.slice(skip, skip + 9)), 'base64')),
  ];
}

export class DecoySearch {
  /** Whether the budget ran out, so that some data was not searched. */
  isExhausted = false;
  readonly #literalForms: Map<string, DecoyMatch>;
  readonly #pattern: RegExp;
  #bytesLeft = BUDGET.bytes;
  #msLeft = BUDGET.ms;
  #deadline = 0;

  constructor(decoys: Decoy[]) {
    this.#literalForms = new Map(decoys.flatMap(literalForms));
    this.#pattern = new RegExp([...this.#literalForms.keys()].map(RegExp.escape).join('|'), 'gi');
  }

  find(content: Buffer | string): DecoyMatch[] {
    const matches = new Map<Decoy, DecoyMatch>();
    this.#deadline = performance.now() + this.#msLeft;
    try {
      if (this.#literalForms.size > 0)
        this.#searchText(latin1Text(typeof content === 'string' ? Buffer.from(content) : content), [], matches);
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
      this.isExhausted = true;
    }
    this.#msLeft = this.#deadline - performance.now();
    return [...matches.values()];
  }

  #searchText(text: string, encodings: string[], matches: Map<Decoy, DecoyMatch>): void {
    for (const [found] of text.matchAll(this.#pattern)) {
      const { decoy, encodings: inner } = this.#literalForms.get(found.toLowerCase()) as DecoyMatch;
      if (!matches.has(decoy)) matches.set(decoy, { decoy, encodings: [...encodings, ...inner] });
    }
    if (encodings.length === MAX_ENCODING_DEPTH) return;
    for (const [name, decode] of Object.entries(DECODERS)) {
      for (const inner of decode(text)) {
        this.#bytesLeft -= inner.length + BUDGET.bytesPerAttempt;
        if (this.#bytesLeft < 0 || performance.now() > this.#deadline) throw new RangeError('The budget is exhausted.');
        this.#searchText(inner, [...encodings, name], matches);
      }
    }
  }
}
