/** What the formats of tests and of lint share. */
import { toSingleLine } from '../../cli/terminal.ts';

export const NO_EXAMPLES = 'no examples';

export { pluralize as counted } from '../../review/formats/summary.ts';

/** One line, without the code points that neither XML nor YAML may hold. */
export const toPrintableLine = (text: string): string =>
  toSingleLine(text.toWellFormed()).replace(/[\ufffe\uffff]/g, '\ufffd');
