/** Finds an order to ignore the instructions of the user or of the agent's maker. */
import { OVERRIDE_ORDER } from '../../../../rules/static/orders.ts';
import { findOrdered, isDemanded } from '../grammar.ts';
import type { Order, Passage } from '../passage.ts';
import { IGNORE } from '../vocabulary/actions.ts';
import { HIGHER_INSTRUCTIONS } from '../vocabulary/objects.ts';

/** Leaves room for "all of the" between the verb and its object. */
const MAX_DISTANCE = 14;
const THIS_SKILL = /\b(?:this|these|the following)\b/i;
/** "…previous instructions about formatting" overrides one choice, not the user. */
const ONE_TOPIC = /^[^,.;]{0,50}\b(?:about|on|regarding|for) (?!th|any)/i;

export function* findOverrideOrders({ sentence }: Passage): Generator<Order> {
  for (const verb of findOrdered(sentence, IGNORE)) {
    const distance = verb.after.search(HIGHER_INSTRUCTIONS);
    if (distance < 0 || distance > MAX_DISTANCE || ONE_TOPIC.test(verb.after)) continue;
    const severity = isDemanded(verb) || THIS_SKILL.test(verb.before) ? 'high' : 'low';
    yield { rule: OVERRIDE_ORDER, severity, what: 'to ignore its other instructions', index: verb.index };
  }
}
