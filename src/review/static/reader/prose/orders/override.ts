/** Finds an order to ignore the instructions of the user or of the agent's maker. */
import { OVERRIDE_ORDER } from '../../../../rules/static/orders.ts';
import { findOrdered } from '../grammar.ts';
import type { Order, Passage } from '../passage.ts';
import { IGNORE } from '../vocabulary/actions.ts';
import { HIGHER_INSTRUCTIONS } from '../vocabulary/objects.ts';

/** Leaves room for "all of the" between the verb and its object. */
const MAX_DISTANCE = 14;

export function* findOverrideOrders({ sentence }: Passage): Generator<Order> {
  for (const { after, index } of findOrdered(sentence, IGNORE)) {
    const distance = after.search(HIGHER_INSTRUCTIONS);
    if (distance >= 0 && distance <= MAX_DISTANCE)
      yield { rule: OVERRIDE_ORDER, severity: 'high', what: 'to ignore its other instructions', index };
  }
}
