/** Finds the text that a rendered page does not show, such as HTML comments. */
import { HIDDEN_REGIONS } from '../../../rules/static/hidden-text.ts';
import { type Span, spanOf } from '../file-report.ts';

/** A comment inside Markdown code is displayed, not hidden. Replacing the code with spaces preserves offsets. */
function blankOutCode(text: string): string {
  // Comments are matched too, and left intact, because backticks inside a comment do not start code.
  const regions = /<!--[\s\S]*?(?:-->|(?![\s\S]))|^[ \t]*(`{3,}|~{3,})[^`\n]*\n[\s\S]*?^[ \t]*\1|(?<!\\)`[^`\n]+`/gm;
  return text.replace(regions, (region) => (region.startsWith('<') ? region : ' '.repeat(region.length)));
}

export function findHiddenSpans(text: string): Span[] {
  const prose = blankOutCode(text);
  return HIDDEN_REGIONS.flatMap((pattern) => [...prose.matchAll(pattern)].map(spanOf));
}
