/** Implements `TextEncoder`, `TextDecoder`, `btoa` and `atob`. */
import type { DecoderOptions } from '../../worker/services/text.ts';
import { callWorker } from '../core/api.ts';
import { asUint8Array, decode, encode, isBinary, isUtf8 } from './support/bytes.ts';
import { domError, invalidTypeError, requireArguments, validateString } from './support/errors.ts';
import { defineWebInterface } from './support/interfaces.ts';

const utf8Length = (point: number) => (point < 0x80 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4);

export class TextEncoder {
  get encoding(): string {
    return 'utf-8';
  }

  encode(text: unknown = ''): Uint8Array {
    return encode(`${text}`);
  }

  encodeInto(text: string, target: Uint8Array): { read: number; written: number } {
    validateString('src', text);
    if (!(target instanceof Uint8Array)) throw invalidTypeError('dest', 'an instance of Uint8Array', target);
    let read = 0;
    let written = 0;
    for (const character of text) {
      const length = utf8Length(character.codePointAt(0) ?? 0);
      if (written + length > target.length) break;
      read += character.length;
      written += length;
    }
    target.set(encode(text.slice(0, read)));
    return { read, written };
  }
}

export class TextDecoder {
  readonly #options: DecoderOptions;
  /** The handle of the worker's decoder, which exists only during a streaming decode. */
  #handle: number | undefined;

  constructor(label: unknown = 'utf-8', options?: { fatal?: boolean; ignoreBOM?: boolean } | null) {
    const encoding = isUtf8(String(label)) ? 'utf-8' : callWorker('encodingName', String(label)).value;
    this.#options = { encoding, fatal: Boolean(options?.fatal), ignoreBOM: Boolean(options?.ignoreBOM) };
  }

  get encoding(): string {
    return this.#options.encoding;
  }

  get fatal(): boolean {
    return this.#options.fatal;
  }

  get ignoreBOM(): boolean {
    return this.#options.ignoreBOM;
  }

  decode(input: unknown = new Uint8Array(0), options?: { stream?: boolean } | null): string {
    if (!isBinary(input))
      throw invalidTypeError('input', 'an instance of SharedArrayBuffer, ArrayBuffer or ArrayBufferView', input);
    const bytes = asUint8Array(input);
    if (options?.stream) {
      this.#handle ??= callWorker('openDecoder', this.#options).value;
      return callWorker('decodeChunk', this.#handle, bytes).value;
    }
    const handle = this.#handle;
    this.#handle = undefined;
    return (handle ? callWorker('closeDecoder', handle, bytes) : callWorker('decodeText', this.#options, bytes)).value;
  }
}

defineWebInterface(TextEncoder);
defineWebInterface(TextDecoder, ['encoding', 'fatal', 'ignoreBOM']);

function requireInput(args: unknown[]): string {
  requireArguments(args, 'input');
  return `${args[0]}`;
}

export function btoa(...args: unknown[]): string {
  const text = requireInput(args);
  if (/[\u0100-\uffff]/.test(text)) throw domError('InvalidCharacterError', 'Invalid character');
  return decode(encode(text, 'latin1'), 'base64');
}

export function atob(...args: unknown[]): string {
  const text = requireInput(args);
  try {
    return callWorker('atob', null, text).value;
  } catch (error) {
    throw domError('InvalidCharacterError', (error as Error).message);
  }
}
