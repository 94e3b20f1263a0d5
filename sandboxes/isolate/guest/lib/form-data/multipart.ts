/** Encodes and decodes `multipart/form-data`. */
import { callWorker } from '../../core/api.ts';
import { Blob, File } from '../blob.ts';
import { decode, encode } from '../support/bytes.ts';

export type Entry = [name: string, value: string | File];

const withCrlf = (text: string) => text.replace(/\r\n?|\n/g, '\r\n');
const quote = (text: string) => `"${text.replace(/["\r\n]/g, encodeURIComponent)}"`;
const malformedError = () => new TypeError('Failed to parse body as FormData.');

/** Encodes a form as a request body. The Blob's type includes the boundary. */
export function toMultipart(form: Iterable<Entry>): Blob {
  const boundary = `----formdata-${decode(callWorker('random', 12).bytes, 'hex')}`;
  const parts = [...form].flatMap(([name, value]) => {
    const start = `--${boundary}\r\nContent-Disposition: form-data; name=${quote(withCrlf(name))}`;
    if (typeof value === 'string') return [start, '\r\n\r\n', withCrlf(value), '\r\n'];
    const type = value.type || 'application/octet-stream';
    return [start, `; filename=${quote(value.name)}\r\nContent-Type: ${type}\r\n\r\n`, value, '\r\n'];
  });
  return new Blob([...parts, `--${boundary}--\r\n`], { type: `multipart/form-data; boundary=${boundary}` });
}

function parseParameters(header: string): Map<string, string> {
  const found = header.matchAll(/;\s*([^\s;=]+)=(?:"([^"]*)"|([^\s;]*))/g);
  return new Map(found.map(([, name = '', inQuotes, bare]) => [name.toLowerCase(), inQuotes ?? bare ?? '']));
}

/** `part` is a Latin-1 string, with one character for each byte. */
function parsePart(part: string): Entry {
  const headerEnd = part.indexOf('\r\n\r\n');
  if (!part.startsWith('\r\n') || headerEnd < 0) throw malformedError();
  const head = decode(encode(part.slice(0, headerEnd), 'latin1'));
  const header = (name: string) => new RegExp(`\r\n${name}:([^\r\n]*)`, 'i').exec(head)?.[1]?.trim();
  const parameters = parseParameters(header('content-disposition') ?? '');
  const unquoted = (key: string) => parameters.get(key)?.replace(/%(22|0d|0a)/gi, decodeURIComponent);
  const name = unquoted('name');
  if (name === undefined) throw malformedError();

  const encoding = header('content-transfer-encoding') === 'base64' ? 'base64' : 'latin1';
  const bytes = encode(part.slice(headerEnd + 4), encoding);
  const extended = parameters.get('filename*')?.replace(/^utf-8''/i, '');
  const filename = extended === undefined ? unquoted('filename') : decodeURIComponent(extended);
  if (filename === undefined) return [name, decode(bytes)];
  return [name, new File([bytes], filename, { type: header('content-type') ?? 'text/plain' })];
}

export function fromMultipart(bytes: Uint8Array, type: string): Entry[] {
  const boundary = parseParameters(type).get('boundary');
  if (!boundary) throw malformedError();
  const [, ...parts] = `\r\n${decode(bytes, 'latin1')}`.split(`\r\n--${boundary}`);
  if (!parts.pop()?.startsWith('--')) throw malformedError();
  return parts.map(parsePart);
}
