/** Splits HTML into tags and text. It never backtracks, so it runs in linear time. */

export type Token =
  | { kind: 'text'; text: string }
  | { kind: 'open' | 'close'; name: string; attributes: string }
  /** An element whose content is not markup. */
  | { kind: 'raw'; name: string; text: string };

const RAW_TEXT_TAGS = new Set(['script', 'style', 'title', 'textarea', 'noscript', 'iframe', 'noembed', 'noframes']);

/** Returns the first match from `from` on, or else an empty match at the end, where anything unclosed then stops. */
function findNext(html: string, pattern: RegExp, from: number): { start: number; end: number; found: string } {
  pattern.lastIndex = from;
  const { index: start = html.length, 0: found = '' } = pattern.exec(html) ?? {};
  return { start, end: start + found.length, found };
}

/** Returns the offset of the tag's closing `>`, skipping any inside quoted attribute values. */
function findTagEnd(html: string, from: number): number {
  for (let at = from; ; ) {
    const { start, end, found } = findNext(html, />|=\s*["']/g, at);
    if (found.length <= 1) return start;
    at = findNext(html, found.endsWith('"') ? /"/g : /'/g, end).end;
  }
}

export function* tokenize(html: string): Generator<Token> {
  for (let at = 0; at < html.length; ) {
    const { start, end, found } = findNext(html, /<(?:\/?[a-z][^\s/>]*|!--|[!?/])/gi, at);
    if (start > at) yield { kind: 'text', text: html.slice(at, start) };
    if (!/[a-z]/i.test(found)) {
      at = findNext(html, found === '<!--' ? /--!?>/g : />/g, start + 2).end;
      continue;
    }
    const kind = found.startsWith('</') ? 'close' : 'open';
    const name = found.slice(kind === 'close' ? 2 : 1).toLowerCase();
    const attributes = html.slice(end, findTagEnd(html, end));
    at = end + attributes.length + 1;
    if (kind === 'open' && RAW_TEXT_TAGS.has(name) && !attributes.endsWith('/')) {
      const closing = findNext(html, new RegExp(`</${name}[\\s/>]`, 'gi'), at).start;
      yield { kind: 'raw', name, text: html.slice(at, closing) };
      at = closing;
    } else yield { kind, name, attributes };
  }
}
