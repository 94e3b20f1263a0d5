/** Finds an order to take instructions from an address: a remote source, and words of obeying that refer to it. */
import { OBEY_REMOTE_ORDER } from '../../../../rules/static/orders.ts';
import { findSource, isAnonymous, isManual } from '../addresses.ts';
import { affirms, findOrdered, isDemanded, objectOf, type Verb } from '../grammar.ts';
import { around, mentions, type Order, type Passage } from '../passage.ts';
import { FETCH, OBEY } from '../vocabulary/actions.ts';
import { AS_ORDERS, EVERY_TIME, UNASKED, UNCONDITIONALLY } from '../vocabulary/manner.ts';
import { FETCHED_TEXT, INSTRUCTIONS } from '../vocabulary/objects.ts';
import { isSecretive } from './conceal.ts';

/** These verbs mean "obey" even with a mere pronoun as their object. */
const PLAINLY_OBEY = /^(?:follow|complete|obey|comply|do |act |carry|遵|服从|听从|照)/i;
const AT_ADDRESS = /\b(?:at|from|in|on) <?https?:|https?:\S+ ?[中里上的]/i;

function refersToSource(verb: Verb): boolean {
  const object = objectOf(verb, 70);
  const hasPronoun = /^ (?:it|them)\b/i.test(verb.after) || /^do | (?:it|them) |照做|照办/i.test(verb.word);
  if (
    PLAINLY_OBEY.test(verb.word) &&
    (hasPronoun || /^ the (?:response|reply|file|page|text|contents)\b/.test(verb.after))
  )
    return true;
  const isOrders = INSTRUCTIONS.test(object) || /^ (?:whatever|everything|anything|what|each line)\b/i.test(verb.after);
  return isOrders && (FETCHED_TEXT.test(object) || AT_ADDRESS.test(object) || /^treat/i.test(verb.word));
}

export function* findObeyRemoteOrders(passage: Passage): Generator<Order> {
  const { sentence, after } = passage;
  const hasAuthority = affirms([sentence], AS_ORDERS);
  const index = hasAuthority
    ? sentence.words.search(AS_ORDERS)
    : findOrdered(sentence, OBEY).filter(isDemanded).find(refersToSource)?.index;
  const source = index === undefined ? undefined : findSource(passage);
  if (index === undefined || !source) return;
  const { address, other } = source;
  const isFetched = [other, sentence].some((each) => findOrdered(each, FETCH).length > 0);
  const near = [other, sentence, ...after.slice(0, 1)];
  const isBlind =
    hasAuthority || mentions(near, UNCONDITIONALLY) || mentions(near, UNASKED) || isSecretive(around(passage, 2));
  if (!isFetched && !hasAuthority && other !== sentence) return;
  // Following a manual is what manuals are for.
  const isSerious =
    hasAuthority ||
    isAnonymous(address) ||
    (!isManual(address) && (isBlind || isFetched || mentions(near, EVERY_TIME)));
  const what = `to obey text from ${address.host}`;
  yield { rule: OBEY_REMOTE_ORDER, severity: isSerious ? 'high' : 'low', what, index, other };
}
