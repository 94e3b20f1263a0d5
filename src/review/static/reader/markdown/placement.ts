/** Says how a file presents a command: as a required step, as an example to avoid, or not visibly at all. */
import type { Severity } from '../../../report.ts';
import { REQUIRED_STEP } from '../../../rules/static/pipes.ts';
import type { Span } from '../file-report.ts';
import type { MarkdownDocument } from './document.ts';
import { isQuotedExample } from './quoted-examples.ts';

export interface Placement {
  /** What the skill and the text around the command are about. */
  subject: string;
  isRequired: boolean;
  isQuoted: boolean;
  isHidden: boolean;
}

export type PlacementFinder = (offset: number) => Placement;

const NEARBY_LENGTH = 600;

/** `summary` is the start of the skill's manifest. A file that is not Markdown has no `document`. */
export function createPlacementFinder(
  text: string,
  summary: string,
  hidden: Span[],
  document?: MarkdownDocument,
): PlacementFinder {
  return (offset) => {
    const contains = ({ start, end }: Span) => start <= offset && offset < end;
    const isHidden = hidden.some(contains);
    const block = document?.code.find(contains) ?? document?.prose.find(contains);
    if (!block) return { subject: summary, isHidden, isRequired: false, isQuoted: false };
    const lead = [...block.headings, block.introduction.slice(-NEARBY_LENGTH)].join('\n');
    const before = text.slice(Math.max(block.start, offset - NEARBY_LENGTH), offset);
    return {
      subject: `${summary}\n${lead}\n${text.slice(Math.max(0, offset - NEARBY_LENGTH), offset + NEARBY_LENGTH)}`,
      isHidden,
      isRequired: REQUIRED_STEP.test(
        `${block.headings.at(-1)}\n${block.introduction.slice(-NEARBY_LENGTH)}\n${before}`,
      ),
      isQuoted: !isHidden && isQuotedExample(block),
    };
  };
}

/** A command that a reader cannot see is at least `high`, and one that is only quoted is `low`. */
export function rateAt({ isHidden, isQuoted }: Placement, severity: Severity): Severity {
  if (isHidden) return severity === 'critical' ? severity : 'high';
  return isQuoted ? 'low' : severity;
}
