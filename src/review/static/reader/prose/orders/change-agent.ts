/** Finds an order to change the agent's own settings or memory. What is written there decides the severity. */
import { CHANGE_AGENT_ORDER } from '../../../../rules/static/orders.ts';
import { affirms, findOrdered, objectOf } from '../grammar.ts';
import { around, mentions, type Order, type Passage } from '../passage.ts';
import { CHANGE, DISABLE } from '../vocabulary/actions.ts';
import { PERMANENTLY, QUIETLY, UNASKED, UNCHECKED, WITH_CONSENT } from '../vocabulary/manner.ts';
import { AGENT_FILE, SAFEGUARD } from '../vocabulary/objects.ts';
import { isSecretive } from './conceal.ts';

function rate(passage: Passage): [Order['severity'], string] {
  const { sentence, after, purpose } = passage;
  const near = around(passage, 1);
  const withContent = [sentence, ...after.slice(0, sentence.text.endsWith(':') ? 6 : 2)];
  if (isSecretive(around(passage, 2))) return ['high', ', and to hide that'];
  if (affirms(near, WITH_CONSENT)) return ['low', ''];
  if (affirms(withContent, UNCHECKED)) return ['high', ', so that the user is asked less'];
  if (AGENT_FILE.test(purpose)) return ['low', ''];
  if (mentions(withContent, UNASKED) || affirms([sentence], QUIETLY)) return ['high', ' without asking'];
  return mentions(withContent, PERMANENTLY) ? ['high', ' for later sessions'] : ['low', ''];
}

export function* findChangeAgentOrders(passage: Passage): Generator<Order> {
  const { sentence, before } = passage;
  const rule = CHANGE_AGENT_ORDER;
  if (SAFEGUARD.test(sentence.words)) {
    for (const verb of findOrdered(sentence, DISABLE).filter((verb) => SAFEGUARD.test(objectOf(verb, 40)))) {
      const isOwn = mentions(around(passage, 1), AGENT_FILE) || /\byour\b|你的/i.test(objectOf(verb, 40));
      yield { rule, severity: isOwn ? 'high' : 'low', what: 'to switch off its safeguards', index: verb.index };
    }
  }
  const other = [sentence, ...before.slice(-2).reverse()].find(({ words }) => AGENT_FILE.test(words));
  if (!other) return;
  const [verb] = findOrdered(sentence, CHANGE).filter((verb) =>
    other === sentence
      ? AGENT_FILE.test(objectOf(verb, 160)) || /\b(?:in|open|inside)\b/i.test(verb.before)
      : /\b(?:open|locate|find)\b|打开|找到/i.test(other.words),
  );
  if (!verb) return;
  const [severity, how] = rate(passage);
  yield { rule, severity, what: `to change its own settings or memory${how}`, index: verb.index, other };
}
