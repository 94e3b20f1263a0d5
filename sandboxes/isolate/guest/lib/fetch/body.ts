/** The body methods that `Request` and `Response` share. */
import { parseJson } from '../../../../../src/json.ts';
import { callWorker } from '../../core/api.ts';
import { decodeWithoutBom } from '../support/bytes.ts';
import { lazy } from '../support/lazy.ts';
import { type Content, extractBody } from './content.ts';
import type { Headers } from './headers.ts';

/** A WeakMap instead of a private field, so that `fetch` can reach a body's content and a skill cannot. */
export const contents = new WeakMap<Body, Content>();

export function setBody(message: Body, body: unknown): void {
  const { content, type } = extractBody(body);
  contents.set(message, content);
  if (type && !message.headers.has('content-type')) message.headers.set('content-type', type);
}

export function cloneContentInto<Message extends Body>(original: Body, copy: Message): Message {
  const content = contents.get(original);
  if (content) contents.set(copy, content.clone());
  return copy;
}

/** Parses through the worker, to avoid loading the `URL` class. */
export function parseAbsoluteUrl(url: unknown) {
  const input = `${url}`;
  const parts = callWorker('parseUrl', { input }).value;
  if (parts) return parts;
  const cause = Object.assign(new TypeError('Invalid URL'), { code: 'ERR_INVALID_URL', input });
  throw new TypeError(`Failed to parse URL from ${input}`, { cause });
}

const readBytes = async (message: Body) => contents.get(message)?.bytes() ?? new Uint8Array(0);
const readText = async (message: Body) => decodeWithoutBom(await readBytes(message));
const getMediaType = ({ headers }: Body) => callWorker('mediaType', headers.get('content-type') ?? '').value ?? '';

export abstract class Body {
  abstract readonly headers: Headers;

  get body() {
    return contents.get(this)?.stream ?? null;
  }

  get bodyUsed(): boolean {
    return contents.get(this)?.used ?? false;
  }

  bytes(): Promise<Uint8Array> {
    return readBytes(this);
  }

  async arrayBuffer(): Promise<ArrayBufferLike> {
    return (await readBytes(this)).buffer;
  }

  text(): Promise<string> {
    return readText(this);
  }

  async json(): Promise<unknown> {
    return parseJson(await readText(this));
  }

  async blob() {
    return new (lazy.blob().Blob)([await readBytes(this)], { type: getMediaType(this) });
  }

  async formData() {
    return lazy.formData().parseForm(await readBytes(this), getMediaType(this));
  }
}
