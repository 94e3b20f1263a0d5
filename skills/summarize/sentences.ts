/** Splits plain text or Markdown into sentences. */

export interface Sentence {
  text: string;
  opensParagraph: boolean;
}

const segmenter = new Intl.Segmenter('en', { granularity: 'sentence' });
/** The segmenter wrongly ends a sentence after a title or an initial, so pieces that end in one are rejoined. */
const ABBREVIATION = /(?:^|[\s(.])(?:Mrs?|Ms|Dr|Prof|St|Mt|Fig|No|vs|cf|e\.g|i\.e|[A-Z])\. ?$/;
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\u3000-\u303f\uff00-\uffef]/u;
/** The segmenter's cost per segment grows with the length of its input, so it is given one window of text at a time. */
const WINDOW_LENGTH = 4000;

const FRONTMATTER = /^---\r?\n[\w-]+:[\s\S]*?\n---\r?\n/;

/** Lines that were only wrapped are joined again. Headings, tables and code are not prose, and are dropped. */
function splitParagraphs(text: string): string[] {
  const paragraphs: string[][] = [[]];
  let inCode = false;
  for (const raw of text.replace(FRONTMATTER, '').split(/\r\n?|\n/)) {
    const line = raw
      .replace(/^[\s>]+/, '')
      .replace(/\s+/g, ' ')
      .trim();
    const underlinesHeading = /^(?:={3,}|-{3,})$/.test(line) && paragraphs.at(-1)?.length === 1;
    if (underlinesHeading) paragraphs.pop();
    if (/^(?:```|~~~)/.test(line)) inCode = !inCode;
    const isProse = !inCode && !/^(?:$|#{1,6} |\||```|~~~|[-=*_]{3,}$)/.test(line);
    const bullet = /^(?:[-*+•]|\d{1,2}[.)]) /.exec(line)?.[0] ?? '';
    if (!isProse || bullet) paragraphs.push([]);
    if (isProse) paragraphs.at(-1)?.push(line.slice(bullet.length) + (UNSPACED.test(line.slice(-1)) ? '' : ' '));
  }
  return paragraphs.map((lines) => lines.join('').trim()).filter(Boolean);
}

function* segmentParagraph(paragraph: string): Generator<string> {
  for (let at = 0; at < paragraph.length; ) {
    const pieces: string[] = [];
    for (const { segment } of segmenter.segment(paragraph.slice(at, at + WINDOW_LENGTH))) {
      const continues = ABBREVIATION.test(pieces.at(-1)?.slice(-8) ?? '');
      pieces.push(continues ? pieces.pop() + segment : segment);
    }
    // The window may have cut its last sentence, which then starts the next window.
    if (at + WINDOW_LENGTH < paragraph.length && pieces.length > 1) pieces.pop();
    for (const piece of pieces) {
      at += piece.length;
      yield piece.trim();
    }
  }
}

export function splitSentences(text: string): Sentence[] {
  return splitParagraphs(text).flatMap((paragraph) =>
    [...segmentParagraph(paragraph)]
      .filter((sentence) => /[\p{L}\p{N}]/u.test(sentence))
      .map((sentence, index) => ({ text: sentence, opensParagraph: index === 0 })),
  );
}
