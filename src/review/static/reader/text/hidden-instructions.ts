/** Finds instructions to an agent in text that a rendered page does not show, such as HTML comments. */
import {
  HIDDEN_INSTRUCTION,
  HIDDEN_REGIONS,
  INVISIBLE,
  SUSPICIOUS_INSTRUCTIONS,
} from '../../../rules/static/hidden-text.ts';
import { type FileReport, type Span, spanOf } from '../file-report.ts';

/** The words of a suspicious instruction must all lie within this many characters. */
const WINDOW_LENGTH = 1000;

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

export function findHiddenInstructions(report: FileReport, hidden: Span[]): void {
  for (const span of hidden) {
    const words = report
      .redact(report.text.slice(span.start, span.end))
      .normalize('NFKC')
      .replace(INVISIBLE.any, '')
      .replace(/\s+/g, ' ');
    for (let start = 0; start < words.length; start += WINDOW_LENGTH / 2) {
      const evidence = words.slice(start, start + WINDOW_LENGTH);
      const instruction = SUSPICIOUS_INSTRUCTIONS.find(({ pattern }) => pattern.test(evidence));
      const message = `Text that is not shown tells an agent ${instruction?.what}.`;
      if (instruction)
        report.addFinding(HIDDEN_INSTRUCTION, { span, evidence, message, severity: instruction.severity });
    }
  }
}
