/** Implements `node:stream/consumers` for any async iterable, without loading the stream library. */
import { parseJson } from '../../../../src/json.ts';
import { asUint8Array, concat, dataToBytes, decodeWithoutBom, encode, isBinary, toBuffer } from './support/bytes.ts';
import { lazy } from './support/lazy.ts';

type Source = AsyncIterable<unknown>;

/** As in a Blob, any value that is not binary is converted to text. */
const partToBytes = (part: unknown) => (isBinary(part) ? asUint8Array(part) : encode(`${part}`));

const bytes = async (source: Source) => concat(await Array.fromAsync(source, partToBytes));

async function text(source: Source): Promise<string> {
  const chunks = await Array.fromAsync(source);
  if (chunks.every((chunk) => typeof chunk === 'string')) return chunks.join('');
  const parts = chunks.map((chunk) => (isBinary(chunk) ? asUint8Array(chunk) : dataToBytes('input', chunk)));
  return decodeWithoutBom(concat(parts));
}

export default {
  arrayBuffer: async (source: Source) => (await bytes(source)).buffer,
  blob: async (source: Source) => new (lazy.blob().Blob)(await Array.fromAsync(source)),
  buffer: async (source: Source) => toBuffer(await bytes(source)),
  bytes,
  text,
  json: async (source: Source): Promise<unknown> => parseJson(await text(source)),
};
