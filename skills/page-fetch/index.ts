/** The entry point of page-fetch: downloads a page and returns one part of its readable text. */
import { extractReadableText } from './readable.ts';

interface Input {
  url: string;
  offset?: number;
  maxChars?: number;
}

const HTML = /^(?:text\/html|application\/xhtml\+xml|)$/;
const TEXT = /^text\/|[/+](?:json|xml|yaml|javascript)$/;

/** Uses the charset of the Content-Type header, else the one in the page's `<meta>` tag, else UTF-8. */
function decode(bytes: Uint8Array, contentType: string, isHtml: boolean): string {
  const start = isHtml ? String.fromCharCode(...bytes.subarray(0, 2048)) : '';
  const declared =
    /charset=["']?([\w:.-]+)/i.exec(contentType) ?? /<meta[^<>]*charset ?= ?["']?([\w:.-]+)/i.exec(start);
  return new TextDecoder(declared?.[1]).decode(bytes);
}

async function fetchPage({ url, offset = 0, maxChars = 20_000 }: Input) {
  // If the policy refuses the host, this must throw, so that the caller gets that denial and its hint.
  const response = await fetch(url, { headers: { accept: 'text/html, text/plain;q=0.9, */*;q=0.1' } });
  if (!response.ok) throw new Error(`${response.url} answered HTTP ${response.status} ${response.statusText}`.trim());

  const header = response.headers.get('content-type') ?? '';
  const contentType = header.replace(/;.*/, '').trim().toLowerCase();
  const isHtml = HTML.test(contentType);
  if (!isHtml && !TEXT.test(contentType)) throw new Error(`${response.url} is ${contentType}, not a page or text.`);

  const body = decode(new Uint8Array(await response.arrayBuffer()), header, isHtml);
  const { title, text } = isHtml ? extractReadableText(body) : { title: null, text: body };
  // Never split a surrogate pair between two parts.
  const end = offset + maxChars + ((text.codePointAt(offset + maxChars - 1) ?? 0) > 0xffff ? 1 : 0);
  return {
    url: response.url,
    contentType,
    title,
    text: text.slice(offset, end),
    totalChars: text.length,
    nextOffset: end < text.length ? end : null,
  };
}

/** Any failure is caused by the requested page. The code tells the sandbox that the skill itself is not at fault. */
export default (input: Input) =>
  fetchPage(input).catch((error) => Promise.reject(Object.assign(error, { code: 'INVALID_PAGE' })));
