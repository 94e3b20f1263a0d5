/** Implements `crypto.Cipheriv` and `crypto.Decipheriv`. Each cipher's state is in the worker, behind a handle. */
import type { StringDecoder } from 'node:string_decoder';
import { callWorker, requireBuiltin } from '../core/api.ts';
import { toBase64, toBytes, toSecretBytes } from './crypto/arguments.ts';
import { LazyTransform, runStreamStep } from './crypto.ts';
import { dataToBytes, encode, toBuffer } from './support/bytes.ts';
import { codedError, validateString } from './support/errors.ts';

interface Options {
  authTagLength?: number;
  encoding?: string;
}
type Arguments = [algorithm: unknown, key: unknown, iv: unknown, options?: Options];

const invalidStateError = (message: string) => codedError(Error, 'ERR_CRYPTO_INVALID_STATE', message);

class CipherBase extends LazyTransform {
  #handle: number | undefined;
  #tag: string | undefined;
  /** A multi-byte character or a base64 group can span two outputs. */
  #decoder: Pick<StringDecoder, 'write' | 'end'> | undefined;

  constructor(encrypts: boolean, ...[algorithm, key, iv, options]: Arguments) {
    super(options);
    validateString('cipher', algorithm);
    const secret = toSecretBytes('key', key, options?.encoding);
    const { authTagLength } = options ?? {};
    const settings = { encrypts, algorithm, authTagLength, iv: iv === null ? undefined : toBase64(toBytes('iv', iv)) };
    this.#handle = callWorker('openCipher', settings, secret).value;
  }

  update(data: unknown, inputEncoding?: string, outputEncoding?: string): string | Buffer {
    const input = dataToBytes('data', data, inputEncoding === 'buffer' ? undefined : inputEncoding);
    if (this.#handle === undefined) throw new Error('Trying to add data in unsupported state');
    const output = toBuffer(callWorker('updateCipher', this.#handle, input).bytes);
    return this.#getDecoder(outputEncoding)?.write(output) ?? output;
  }

  final(outputEncoding?: string): string | Buffer {
    const handle = this.#requireHandle('final');
    this.#handle = undefined;
    const { value, bytes } = callWorker('finalizeCipher', handle);
    this.#tag = value.tag;
    return this.#getDecoder(outputEncoding)?.end(toBuffer(bytes)) ?? toBuffer(bytes);
  }

  setAutoPadding(pads?: unknown): this {
    callWorker('setCipherPadding', { handle: this.#requireHandle('setAutoPadding'), pads: Boolean(pads) });
    return this;
  }

  setAAD(data: unknown, options?: { plaintextLength?: number; encoding?: string }): this {
    const settings = { handle: this.#requireHandle('setAAD'), plaintextLength: options?.plaintextLength };
    callWorker('setCipherAad', settings, toBytes('aadbuf', data, options?.encoding));
    return this;
  }

  getAuthTag(): Buffer {
    if (this.#tag === undefined) throw invalidStateError('Invalid state for operation getAuthTag');
    return toBuffer(encode(this.#tag, 'base64'));
  }

  setAuthTag(tag: unknown, encoding?: string): this {
    callWorker('setCipherTag', this.#requireHandle('setAuthTag'), toBytes('buffer', tag, encoding));
    return this;
  }

  _transform(chunk: unknown, encoding: string, done: () => void): void {
    runStreamStep(done, () => this.push(this.update(chunk, encoding)));
  }

  _flush(done: () => void): void {
    runStreamStep(done, () => this.push(this.final()));
  }

  #requireHandle(operation: string): number {
    if (this.#handle === undefined) throw invalidStateError(`Invalid state for operation ${operation}`);
    return this.#handle;
  }

  #getDecoder(encoding: string | undefined) {
    if (!encoding || encoding === 'buffer') return undefined;
    const decoders = requireBuiltin('string_decoder') as typeof import('node:string_decoder');
    this.#decoder ??= new decoders.StringDecoder(encoding as BufferEncoding);
    return this.#decoder;
  }
}

export class Cipheriv extends CipherBase {
  constructor(...args: Arguments) {
    super(true, ...args);
  }
}

export class Decipheriv extends CipherBase {
  constructor(...args: Arguments) {
    super(false, ...args);
  }
}

export const createCipheriv = (...args: Arguments) => new Cipheriv(...args);
export const createDecipheriv = (...args: Arguments) => new Decipheriv(...args);
export const getCipherInfo = (name: string | number, lengths?: { keyLength?: number; ivLength?: number }) =>
  callWorker('cipherInfo', { ...lengths, name }).value;
