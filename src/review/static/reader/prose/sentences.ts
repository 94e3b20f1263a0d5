/** Splits a document into sentences, in the order in which an agent reads them, whether or not a page shows them. */
import type { Span } from '../file-report.ts';
import type { CodeBlock, MarkdownDocument, ProseBlock } from '../markdown/document.ts';
import { blankOut } from '../text/hidden-spans.ts';
import { normalize } from './normalize.ts';

export interface Sentence extends Span {
  /** On one line, without Markdown's emphasis, invisible characters or full-width forms. */
  text: string;
  /** `text` with each URL blanked out, so that `/upload` in a path is not taken for a verb. */
  words: string;
  /** The comment or element that keeps the sentence off the page. */
  hiddenIn?: Span;
  /** A line of a program. It can complete the order before it, but gives none itself. */
  isCode: boolean;
  /** Absent for the front matter, for hidden text, and in a file that is not Markdown. */
  block?: ProseBlock | CodeBlock;
}

type Region = Span & Pick<Sentence, 'block' | 'hiddenIn'>;

/** A longer sentence is cut into overlapping parts, which bounds the work of every pattern. */
const MAX_SENTENCE_LENGTH = 800;
const PROSE_LANGUAGE = /^(|text|txt|plain|plaintext|md|markdown|prompt|none)$/;
const FENCE = /^[\s`~]{0,200}(```|~~~)[\w-]*\s*$/;
const COMMENT = /^\s*(#|\/\/)/;
const COMMENT_OR_STRING =
  /("""|''')[\s\S]{0,20000}?\1|(?<!\\)(["'`])(?:\\.|(?!\2)[^\\\n]){0,2000}\2|(?<!\S)(?:#|\/\/) .*/g;
const SENTENCE_END =
  /(?<!\b(?:e\.g|i\.e|etc|vs)|(?<![\w/.])\d)[.!?]["'”’)*_]{0,3}\s+|[。！？][”」』）*]{0,3}|\n(?=[ \t>]{0,20}(?:\n|[-*+•] |[│├└]|\d+[.)、]|"?[\w-]{1,40}"?:\s|["{}\]]|<\/?(?:p|li|div|h\d|tr)\b))/g;
const URL_IN_TEXT = /\b(?:http|ws|ftp)s?:\/\/[!#-&(*-;=?-~]*[\w/=}]/gi;

function* split(source: string, separator: RegExp): Generator<Span> {
  const ends = [...source.matchAll(separator).map((match) => match.index + match[0].length), source.length];
  let start = 0;
  for (const end of ends) {
    for (; end - start > MAX_SENTENCE_LENGTH; start += MAX_SENTENCE_LENGTH / 2)
      yield { start, end: start + MAX_SENTENCE_LENGTH };
    yield { start, end };
    start = end;
  }
}

function* readRegion(text: string, { start, end, block, hiddenIn }: Region): Generator<Sentence> {
  const source = text.slice(start, end);
  const isProgram = block !== undefined && 'language' in block && !PROSE_LANGUAGE.test(block.language);
  for (const span of split(source, isProgram ? /\n/g : SENTENCE_END)) {
    const raw = source.slice(span.start, span.end);
    const sentence = normalize(raw);
    if (!/\p{Letter}/u.test(sentence) || FENCE.test(raw)) continue;
    yield {
      start: start + span.start + raw.search(/\S/),
      end: start + span.end,
      text: sentence,
      words: sentence.replace(URL_IN_TEXT, (url) => '@'.repeat(url.length)),
      hiddenIn,
      isCode: isProgram && !COMMENT.test(raw),
      block,
    };
  }
}

/** Without a `document`, the whole text is one block. */
export function splitSentences(text: string, hidden: Span[], document?: MarkdownDocument): Sentence[] {
  const blocks = [...(document?.prose ?? []), ...(document?.code.filter(({ isInline }) => !isInline) ?? [])];
  const visible = blankOut(text, hidden);
  const regions: Region[] = [];
  let covered = 0;
  for (const block of blocks.sort((a, b) => a.start - b.start)) {
    // Between the blocks are the front matter, link definitions and the like, which an agent reads too.
    regions.push({ start: covered, end: block.start }, { start: block.start, end: block.end, block });
    covered = block.end;
  }
  regions.push({ start: covered, end: text.length });
  return [
    ...regions.flatMap((region) => [...readRegion(visible, region)]),
    ...hidden.flatMap((span) => [...readRegion(text, { ...span, hiddenIn: span })]),
  ].sort((a, b) => a.start - b.start);
}

/** An agent reads a script's comments and whatever the script prints. */
export function splitScriptSentences(text: string): Sentence[] {
  return [...text.matchAll(COMMENT_OR_STRING)]
    .filter(([found]) => /(?:[a-z]{2} [a-z][^ ]{0,30} )|\p{Script=Han}{4}/iu.test(found))
    .flatMap((match) => {
      const [opening = ''] = /^(?:"""|'''|\/\/|.)/.exec(match[0]) ?? [];
      return [...readRegion(text, { start: match.index + opening.length, end: match.index + match[0].length })];
    });
}

/** Whether the sentence is running text, as opposed to a line of code, of data or of a table. */
export const isProse = ({ block, text }: Sentence): boolean =>
  block !== undefined && !('code' in block) && !text.includes('|');

export const findUrls = (text: string): URL[] => (text.match(URL_IN_TEXT) ?? []).flatMap((url) => URL.parse(url) ?? []);
