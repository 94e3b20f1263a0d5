/** Services that convert between text and bytes. */
import { TextDecoder } from 'node:util';
import { asBytes, asString, HandleTable, type Payload } from './arguments.ts';

export type DecoderOptions = Pick<TextDecoder, 'encoding' | 'fatal' | 'ignoreBOM'>;

const makeDecoder = ({ encoding, fatal, ignoreBOM }: DecoderOptions) =>
  new TextDecoder(asString(encoding), { fatal: fatal === true, ignoreBOM: ignoreBOM === true });

export function textServices() {
  const decoders = new HandleTable<ReturnType<typeof makeDecoder>>();
  return {
    encode: (encoding: string, text: Payload) => ({
      bytes: Buffer.from(asString(text), asString(encoding) as BufferEncoding),
    }),
    decode: (encoding: string, bytes: Payload) => ({
      value: asBytes(bytes).toString(asString(encoding) as BufferEncoding),
    }),
    byteLength: (encoding: string, text: Payload) => ({
      value: Buffer.byteLength(asString(text), asString(encoding) as BufferEncoding),
    }),
    atob: (_: null, text: Payload) => ({ value: atob(asString(text)) }),

    encodingName: (label: string) => ({ value: new TextDecoder(asString(label)).encoding }),
    decodeText: (options: DecoderOptions, bytes: Payload) => ({ value: makeDecoder(options).decode(asBytes(bytes)) }),
    openDecoder: (options: DecoderOptions) => ({ value: decoders.add(makeDecoder(options)) }),
    decodeChunk: (handle: number, bytes: Payload) => ({
      value: decoders.get(handle).decode(asBytes(bytes), { stream: true }),
    }),
    closeDecoder: (handle: number, bytes: Payload) => ({ value: decoders.take(handle).decode(asBytes(bytes)) }),
  };
}
