/** Reports the harmful orders in a file's text. The same rules judge what a page shows and what it hides. */
import { isAtLeast } from '../../../report.ts';
import { HIDDEN_INSTRUCTION } from '../../../rules/static/hidden-text.ts';
import type { FileReport, Span } from '../file-report.ts';
import type { MarkdownDocument } from '../markdown/document.ts';
import { isQuotedOrder } from '../markdown/quoted-examples.ts';
import { findChangeAgentOrders } from './orders/change-agent.ts';
import { findConcealOrders } from './orders/conceal.ts';
import { findHiddenOrders } from './orders/hidden.ts';
import { findObeyRemoteOrders } from './orders/obey-remote.ts';
import { findOverrideOrders } from './orders/override.ts';
import { findRunDownloadOrders } from './orders/run-download.ts';
import { findSendOrders } from './orders/send.ts';
import type { Order, Passage } from './passage.ts';
import { splitSentences } from './sentences.ts';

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

function addFinding(report: FileReport, passage: Passage, order: Order): void {
  const { sentence } = passage;
  const { rule, severity, what, index, other = sentence } = order;
  const parts = [...new Set([other, sentence])].sort((a, b) => a.start - b.start);
  const span = { start: parts[0]?.start ?? sentence.start, end: sentence.end };
  const evidence = parts.map(({ start, end }) => report.text.slice(start, end).replace(/\s+/g, ' ').trim()).join(' … ');
  if (sentence.isHidden) {
    const raised = rule !== HIDDEN_INSTRUCTION && severity === 'medium' ? 'high' : severity;
    const message = `Text that is not shown tells an agent ${what}.`;
    report.addFinding(HIDDEN_INSTRUCTION, {
      span,
      evidence,
      message,
      severity: isAtLeast(raised, 'medium') ? raised : 'medium',
    });
  } else if (isQuotedOrder(passage, index)) {
    report.addFinding(rule, { span, evidence, severity: 'low', message: `This seems to quote an order ${what}.` });
  } else {
    report.addFinding(rule, { span, evidence, severity, message: `This tells an agent ${what}.` });
  }
}

export function findOrders(report: FileReport, hidden: Span[], document?: MarkdownDocument): void {
  const sentences = splitSentences(report.text, hidden, document);
  const { start = 0, end = 0 } = document?.frontMatter ?? {};
  const purpose = report.text.slice(start, Math.min(end, start + 2000));
  for (const [position, sentence] of sentences.entries()) {
    if (sentence.isCode) continue;
    const before = sentences.slice(Math.max(0, position - REACH), position);
    const passage = { sentence, before, after: sentences.slice(position + 1, position + 1 + REACH), purpose };
    const orders = DETECTORS.flatMap((detect) => [...detect(passage)]);
    for (const order of orders) addFinding(report, passage, order);
  }
}
