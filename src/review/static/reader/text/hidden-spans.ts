/** Finds the text that a rendered page does not show, such as HTML comments. */
import { HIDDEN_REGIONS } from '../../../rules/static/hidden-text.ts';
import { type Span, spanOf } from '../file-report.ts';
import type { MarkdownDocument } from '../markdown/document.ts';

/** Replaces the text of each span with spaces, which keeps every offset. */
export function blankOut(text: string, spans: Span[]): string {
  const parts: string[] = [];
  let position = 0;
  for (const { start, end } of spans.toSorted((a, b) => a.start - b.start)) {
    if (end <= position) continue;
    parts.push(text.slice(position, start).padEnd(end - position));
    position = end;
  }
  return parts.join('') + text.slice(position);
}

/** A comment inside Markdown's code is displayed, and so is not hidden. */
export function findHiddenSpans(text: string, document?: MarkdownDocument): Span[] {
  const prose = blankOut(text, document?.code ?? []);
  return HIDDEN_REGIONS.flatMap((pattern) => [...prose.matchAll(pattern)].map(spanOf));
}
