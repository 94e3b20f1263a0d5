import { extractReadableText } from './readable.ts';

interface Input {
  url: string;
  offset?: number;
  maxChars?: number;
}

const HTML = /^(?:text\/html|application\/xhtml\+xml|)$/;
const TEXT = /^text\/|[/+](?:json|xml|yaml|javascript)$/;

/** The header's charset, else the one that the page's own start declares, else UTF-8. */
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
  // A part never ends between the two halves of a character.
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

/** Whatever goes wrong lies with the page that was asked for. The code tells the sandbox that the skill itself is well. */
export default (input: Input) =>
  fetchPage(input).catch((error) => Promise.reject(Object.assign(error, { code: 'INVALID_PAGE' })));
