/** Decompresses a response body, limits its size and redacts echoed secrets, as the body streams to a skill. */
import { pipeline, type Readable, Transform } from 'node:stream';
import zlib from 'node:zlib';
import type { Redactor } from '../redaction.ts';
import { MB } from '../units.ts';

/** A body that lacks its compression trailer is read as far as it goes, as browsers do. */
const LENIENT_OPTIONS = { finishFlush: zlib.constants.Z_SYNC_FLUSH, chunkSize: 65_536 };
const ZLIB_HEADER = Buffer.from([0x78, 0x9c]);

/** Some servers send "deflate" without the zlib header, which `fetch` accepts. This adds the missing header. */
function withZlibHeader(): Transform {
  let isFirst = true;
  return new Transform({
    transform(chunk: Buffer, _encoding, done) {
      if (isFirst && (Number(chunk[0]) & 0x0f) !== 8) this.push(ZLIB_HEADER);
      isFirst = false;
      done(null, chunk);
    },
  });
}

const DECODERS = new Map<string, () => Transform[]>([
  ['gzip', () => [zlib.createGunzip(LENIENT_OPTIONS)]],
  ['x-gzip', () => [zlib.createGunzip(LENIENT_OPTIONS)]],
  ['deflate', () => [withZlibHeader(), zlib.createInflate(LENIENT_OPTIONS)]],
  [
    'br',
    () => [zlib.createBrotliDecompress({ ...LENIENT_OPTIONS, finishFlush: zlib.constants.BROTLI_OPERATION_FLUSH })],
  ],
]);
/** Each decoder holds a window in the host's memory, and the server chooses how many encodings to stack. */
const MAX_ENCODINGS = 3;

/** Brotli is decoded but not requested, because a few bytes of it can make the decoder allocate `BROTLI_WINDOW`. */
export const ACCEPTED_ENCODINGS = 'gzip, deflate';
const BROTLI_WINDOW = 16 * MB;

const parseEncodings = (headers: [string, string][]) =>
  headers
    .filter(([name]) => name === 'content-encoding')
    .flatMap(([, value]) => value.toLowerCase().split(','))
    .map((name) => name.trim())
    .filter((name) => name !== 'identity');

/** Returns the memory that decompression may need. Only Brotli's is large enough to count. */
export const decoderMemoryBytes = (headers: [string, string][]): number =>
  parseEncodings(headers).filter((name) => name === 'br').length * BROTLI_WINDOW;

/** Returns undefined if the body has no encoding or an unsupported one. It is then passed on unchanged. */
export function decompress(body: Readable, headers: [string, string][]): Readable | undefined {
  const decoders = parseEncodings(headers).map((name) => DECODERS.get(name));
  if (decoders.length === 0 || decoders.length > MAX_ENCODINGS || !decoders.every((decoder) => decoder !== undefined))
    return undefined;
  // An error in any stage reaches the reader, because `pipeline` destroys the last stream with it.
  const stages = decoders.toReversed().flatMap((decoder) => decoder());
  return stages.reduce<Readable>((source, stage) => pipeline(source, stage, () => {}), body);
}

/** Reads only as fast as the skill does, so a decompression bomb costs the host at most `limit` bytes of work. */
export async function* readWithLimit(
  body: Readable,
  limit: number,
  redactor: Redactor,
  overLimit: () => Error,
): AsyncGenerator<Buffer, void> {
  const redaction = redactor.createStream();
  let bytes = 0;
  for await (const chunk of body as AsyncIterable<Buffer>) {
    bytes += chunk.length;
    if (bytes > limit) throw overLimit();
    const clean = redaction.push(chunk);
    if (clean.length > 0) yield clean;
  }
  const rest = redaction.flush();
  if (rest.length > 0) yield rest;
}
