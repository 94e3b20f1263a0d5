/** Extracts the readable text of a page (of its `<main>`, if any), without menus, scripts and hidden elements. */
import { decodeEntities } from './entities.ts';
import { tokenize } from './tokens.ts';

const words = (list: string): Set<string> => new Set(list.split(' '));

const BOILERPLATE = words('nav footer aside template svg select button dialog');
const PARAGRAPH_TAGS = words('p h1 h2 h3 h4 h5 h6 pre blockquote ul ol dl table figure section article main header hr');
const LINE_TAGS = words('br div li dt dd tr caption figcaption summary details form address nav footer aside');
/** Only these elements are tracked while open, which bounds the memory that a page of made-up tags can use. */
const CONTAINERS = BOILERPLATE.union(PARAGRAPH_TAGS)
  .union(LINE_TAGS)
  .union(words('span a label td th'))
  .difference(words('br hr'));
/** The separators between pieces of text, weakest first. Where several meet, the strongest wins. */
const SEPARATORS = ['', ' ', ' | ', '\n', '\n\n'] as const;
type Separator = (typeof SEPARATORS)[number];

function separatorFor(name: string): Separator {
  if (PARAGRAPH_TAGS.has(name)) return '\n\n';
  if (LINE_TAGS.has(name)) return '\n';
  return name === 'td' || name === 'th' ? ' | ' : '';
}

function isHidden(attributes: string): boolean {
  const names = attributes.replace(/"[^"]*"|'[^']*'/g, '');
  return (
    /\shidden(?![^\s=/])/i.test(names) || /\saria-hidden=["']?true|\sstyle=["'][^"']*display: ?none/i.test(attributes)
  );
}

const collapse = (text: string): string => text.replace(/\s{2,}|[^\S ]/g, ' ');

class TextWriter {
  readonly pieces: string[] = [];
  /** The prefix for the next text: a list item's dash or a heading's hashes. */
  marker = '';
  #separator: Separator = '';

  separate(separator: Separator): void {
    if (SEPARATORS.indexOf(separator) > SEPARATORS.indexOf(this.#separator)) this.#separator = separator;
  }

  writeVerbatim(text: string): void {
    this.pieces.push(this.#separator + this.marker + text);
    this.#separator = '';
    this.marker = '';
  }

  writeCollapsed(text: string): void {
    const trimmed = text.trim();
    if (!text.startsWith(trimmed) || !trimmed) this.separate(' ');
    if (trimmed) this.writeVerbatim(collapse(trimmed));
    if (!text.endsWith(trimmed)) this.separate(' ');
  }
}

export function extractReadableText(html: string): { title: string | null; text: string } {
  const out = new TextWriter();
  // An unwanted element is removed when it closes, so an unclosed one does not remove the rest of the page. For each
  // tag, `open` stacks the index of the piece at which each open element started, as `~index` if the element is
  // unwanted.
  const open = new Map([...CONTAINERS].map((name) => [name, [] as number[]]));
  const inside = (name: string): boolean => Boolean(open.get(name)?.length);
  let title: string | undefined;
  let cellStart: number | undefined;
  let main: [start: number, end: number] | undefined;

  for (const token of tokenize(html)) {
    if (token.kind === 'text') {
      out[inside('pre') ? 'writeVerbatim' : 'writeCollapsed'](decodeEntities(token.text));
    } else if (token.kind === 'raw') {
      if (token.name === 'title' && !inside('svg')) title ??= collapse(decodeEntities(token.text)).trim();
    } else if (token.kind === 'open') {
      const { name, attributes } = token;
      const isCell = name === 'td' || name === 'th';
      // Write empty cells too, or the following cells would shift under the wrong headings.
      if (isCell && cellStart === out.pieces.length) out.writeVerbatim('');
      const start = out.pieces.length;
      if (isCell || name === 'tr') cellStart = isCell && !isHidden(attributes) ? start : undefined;
      out.separate(separatorFor(name));
      if (name === 'li') out.marker = '- ';
      if (/^h[1-6]$/.test(name)) out.marker = `${'#'.repeat(Number(name[1]))} `;
      if (name === 'svg' && attributes.endsWith('/')) continue;
      open.get(name)?.push(BOILERPLATE.has(name) || isHidden(attributes) ? ~start : start);
    } else {
      const start = open.get(token.name)?.pop();
      if (start !== undefined && start < 0) out.pieces.splice(~start);
      else if (token.name === 'main' && start !== undefined) main ??= [start, out.pieces.length];
      if (/^(?:li|h[1-6])$/.test(token.name)) out.marker = '';
      out.separate(separatorFor(token.name));
    }
  }
  const text =
    out.pieces
      .slice(...(main ?? []))
      .join('')
      .trim() || out.pieces.join('').trim();
  return { title: title?.slice(0, 500).toWellFormed() || null, text };
}
