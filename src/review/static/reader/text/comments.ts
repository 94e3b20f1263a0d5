import { HIDDEN_ORDER, HIDING_PLACES, INVISIBLE, ORDERS } from '../../../rules/static/hidden.ts';
import { type Notes, type Span, spanOf } from '../notes.ts';

/** Parts of an order count together only if they are near each other. */
const WINDOW = 1000;

/** Markdown shows a comment that is in code. Offsets stay as they are. */
function withoutCode(text: string): string {
  // Whichever opens first holds the other, so comments are matched too, and kept.
  const regions = /<!--[\s\S]*?(?:-->|(?![\s\S]))|^[ \t]*(`{3,}|~{3,})[^`\n]*\n[\s\S]*?^[ \t]*\1|(?<!\\)`[^`\n]+`/gm;
  return text.replace(regions, (region) => (region.startsWith('<') ? region : ' '.repeat(region.length)));
}

export function hiddenSpans(text: string): Span[] {
  const prose = withoutCode(text);
  return HIDING_PLACES.flatMap((place) => [...prose.matchAll(place)].map(spanOf));
}

export function findHiddenOrders(notes: Notes, hidden: Span[]): void {
  for (const at of hidden) {
    const words = notes
      .masked(notes.text.slice(at.start, at.end))
      .normalize('NFKC')
      .replace(INVISIBLE.any, '')
      .replace(/\s+/g, ' ');
    for (let start = 0; start < words.length; start += WINDOW / 2) {
      const evidence = words.slice(start, start + WINDOW);
      const order = ORDERS.find(({ pattern }) => pattern.test(evidence));
      const message = `Text that is not shown tells an agent ${order?.what}.`;
      if (order) notes.add(HIDDEN_ORDER, { at, evidence, message, severity: order.severity });
    }
  }
}
