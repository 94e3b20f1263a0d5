/** Writes a report in one of its formats. */
import { formatJson } from '../../display-text.ts';
import { invalidInput } from '../../errors.ts';
import { REVIEW_FORMATS, type ReviewFormat } from '../options.ts';
import type { Review } from '../report.ts';
import { RULES } from '../rules.ts';
import { toHtml } from './html.ts';
import { toSarif } from './sarif.ts';
import { toText } from './text.ts';

export function formatReport(report: Review | Review[], format: ReviewFormat, colour = false): string {
  const reviews = [report].flat();
  if (format === 'json') return formatJson(report);
  if (format === 'sarif') return formatJson(toSarif(reviews, RULES));
  if (format === 'html') return toHtml(reviews, RULES);
  if (format === 'text') return toText(reviews, RULES, { colour });
  throw invalidInput(`Unknown format "${format}".`, `The formats are ${REVIEW_FORMATS.join(', ')}.`);
}
