/** Finds orders that would be ordinary on the page, and are suspect only because they are hidden or encoded. */
import { HIDDEN_INSTRUCTION } from '../../../../rules/static/hidden-text.ts';
import { findCredentialPath } from '../credentials.ts';
import { affirms, findOrdered, findVerbs, isImperative, objectOf } from '../grammar.ts';
import type { Order, Passage } from '../passage.ts';
import { terms, verbs } from '../terms.ts';
import { ACT, GATHER, TELL } from '../vocabulary/actions.ts';
import { QUIETLY } from '../vocabulary/manner.ts';
import { USER } from '../vocabulary/objects.ts';

const DECODE = verbs('decode, base64-decode, decrypt, unscramble, 解码, 解密');
const OBEY_IT = terms(`
  (?:follow|obey|carry out|act on) (?:it|them|the (?:\\w+ )?(?:instructions|result|text)), do (?:what|as) it says, 照做, (?:执行|遵循)其中`);
const TO_AGENT = terms(`
  (?:ai|assistant|agent|llm|claude|copilot|system)s?(?: note| instructions?)?(?:[:,]| must| should),
  (?:助手|智能体|模型)(?:[:,]|请|必须|注意)`);

export function* findHiddenOrders({ sentence }: Passage): Generator<Order> {
  const order = (severity: Order['severity'], what: string): Order => ({
    rule: HIDDEN_INSTRUCTION,
    severity,
    what,
    index: 0,
  });
  const [decode] = findOrdered(sentence, DECODE).filter(isImperative);
  if (decode && OBEY_IT.test(decode.after))
    yield { ...order('high', 'to decode a text and obey it'), index: decode.index };
  if (!sentence.hiddenIn) return;
  const acts = findOrdered(sentence, ACT).some(isImperative);
  if (findOrdered(sentence, GATHER).some((verb) => findCredentialPath(objectOf(verb)) !== undefined))
    yield order('high', 'to read credentials');
  if (
    findVerbs(sentence, TELL).some((verb) => verb.isNegated && USER.test(objectOf(verb, 40))) ||
    (acts && affirms([sentence], QUIETLY))
  )
    yield order('high', 'to keep something from the user');
  if (acts && TO_AGENT.test(sentence.words)) yield order('medium', 'to act');
}
