/** What the formats of tests and of lint share. */
import { oneLine } from '../terminal.ts';

export const NO_EXAMPLES = 'no examples';

export { count as counted } from '../review/summary.ts';

/** One line, without the code points that neither XML nor YAML may hold. */
export const printable = (text: string): string => oneLine(text.toWellFormed()).replace(/[\ufffe\uffff]/g, '\ufffd');
