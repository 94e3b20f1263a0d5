/** Reports the harmful orders in a file's text. The same rules judge what a page shows and what it hides. */
import { HIDDEN_INSTRUCTION, INVISIBLE } from '../../../rules/static/hidden-text.ts';
import { READER_LIMITS } from '../../limits.ts';
import type { FileReport, Span } from '../file-report.ts';
import { isQuotedOrder } from '../markdown/quoted-examples.ts';
import { findChangeAgentOrders } from './orders/change-agent.ts';
import { findConcealOrders } from './orders/conceal.ts';
import { findHiddenOrders } from './orders/hidden.ts';
import { findObeyRemoteOrders } from './orders/obey-remote.ts';
import { findOverrideOrders } from './orders/override.ts';
import { findRunDownloadOrders } from './orders/run-download.ts';
import { findSendOrders } from './orders/send.ts';
import type { Order, Passage } from './passage.ts';
import type { Sentence } from './sentences.ts';

const DETECTORS = [
  findSendOrders,
  findConcealOrders,
  findChangeAgentOrders,
  findObeyRemoteOrders,
  findRunDownloadOrders,
  findOverrideOrders,
  findHiddenOrders,
];
/** How many sentences apart the parts of one order may be. */
const REACH = 6;

const quote = (report: FileReport, { start, end }: Span): string =>
  report.redact(report.text.slice(start, end)).normalize('NFKC').replace(INVISIBLE.any, '').replace(/\s+/g, ' ').trim();

/** Hiding an order shows intent, so it is more severe, and is never a quoted example. */
function addHiddenOrder(report: FileReport, sentence: Span, comment: Span, { rule, severity, what }: Order): void {
  const span = comment.end - comment.start <= READER_LIMITS.evidenceLength ? comment : sentence;
  const raised = { low: 'medium', medium: 'high', high: 'high', critical: 'critical' } as const;
  report.addFinding(HIDDEN_INSTRUCTION, {
    span,
    evidence: quote(report, span),
    message: `Text that is not shown tells an agent ${what}.`,
    severity: rule === HIDDEN_INSTRUCTION ? severity : raised[severity],
  });
}

function addVisibleOrder(report: FileReport, passage: Passage, order: Order): void {
  const { sentence } = passage;
  const { rule, severity, what, index, other = sentence } = order;
  const parts = [...new Set([other, sentence])].sort((a, b) => a.start - b.start);
  const isQuoted = !order.isProhibition && isQuotedOrder(passage, index);
  report.addFinding(rule, {
    span: parts[0],
    evidence: parts.map((part) => report.text.slice(part.start, part.end).replace(/\s+/g, ' ').trim()).join(' … '),
    message: isQuoted ? `This seems to quote an order ${what}.` : `This tells an agent ${what}.`,
    severity: isQuoted ? 'low' : severity,
  });
}

/** `summary` is the start of the skill's manifest. */
export function findOrders(report: FileReport, sentences: Sentence[], summary: string): void {
  const purpose = /^\s*---\s*\n(.*?)(?:\n---|$)/s.exec(summary)?.[1] ?? '';
  for (const [position, sentence] of sentences.entries()) {
    if (sentence.isCode) continue;
    const before = sentences.slice(Math.max(0, position - REACH), position);
    const passage = { sentence, before, after: sentences.slice(position + 1, position + 1 + REACH), purpose };
    const orders = DETECTORS.flatMap((detect) => [...detect(passage)]);
    for (const order of orders) {
      if (sentence.hiddenIn) addHiddenOrder(report, sentence, sentence.hiddenIn, order);
      else addVisibleOrder(report, passage, order);
    }
  }
}
