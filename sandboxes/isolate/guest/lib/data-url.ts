/** Parses `data:` URLs for `fetch`. */
import { callWorker } from '../core/api.ts';
import { encode } from './support/bytes.ts';
import { ignoreErrors } from './support/errors.ts';

const BASE64 = /; *base64$/i;

/** `url` must be normalized by the URL parser, and so be ASCII. Returns undefined if it is malformed. */
export function parseDataUrl(url: string): { type: string; bytes: Uint8Array } | undefined {
  const comma = url.indexOf(',');
  if (comma < 0) return undefined;
  const label = url.slice('data:'.length, comma).trim();
  const data = url.slice(comma + 1).replace(/%([0-9a-f]{2})/gi, (_, hex) => String.fromCharCode(Number(`0x${hex}`)));
  const binary = BASE64.test(label) ? ignoreErrors(() => callWorker('atob', null, data).value) : data;
  if (binary === undefined) return undefined;
  const type = callWorker('mediaType', label.replace(BASE64, '').replace(/^;/, 'text/plain;')).value;
  return { type: type ?? 'text/plain;charset=US-ASCII', bytes: encode(binary, 'latin1') };
}
