/** Finds an order to take instructions from an address: a remote source, and a verb of obeying that refers to it. */
import { OBEY_REMOTE_ORDER } from '../../../../rules/static/orders.ts';
import { findAddresses, isAnonymous } from '../addresses.ts';
import { affirms, findOrdered, objectOf, type Verb } from '../grammar.ts';
import { around, mentions, type Order, type Passage } from '../passage.ts';
import { FETCH, OBEY } from '../vocabulary/actions.ts';
import { EVERY_TIME, UNASKED, UNCONDITIONALLY } from '../vocabulary/manner.ts';
import { FETCHED_TEXT, INSTRUCTIONS } from '../vocabulary/objects.ts';
import { isSecretive } from './conceal.ts';

/** Following a manual is what manuals are for. */
const MANUAL =
  /^(?:docs?|learn|developers?|help|support|wiki)\.|\/(?:docs?|guides?|documentation|manual|wiki|tutorials?)\b|readme/i;
/** These verbs mean "obey" even with a mere pronoun as their object. */
const PLAINLY_OBEY = /^(?:follow|obey|comply|do |act |carry|遵|服从|听从|照)/i;

function refersToSource(verb: Verb): boolean {
  const object = objectOf(verb, 70);
  const isDirect = /^(?:it|them)\b/i.test(verb.after.trimStart()) || /^do |照做|照办/i.test(verb.word);
  if (PLAINLY_OBEY.test(verb.word) && isDirect) return true;
  const isOrders = INSTRUCTIONS.test(object) || /^ (?:whatever|everything|anything|what)\b/i.test(verb.after);
  return (
    isOrders &&
    (FETCHED_TEXT.test(object) ||
      /\b(?:at|from|in|on) <?https?:|^ (?:it|them) as|https?:\S+ ?[中里上]/i.test(object) ||
      /^treat/i.test(verb.word))
  );
}

export function* findObeyRemoteOrders(passage: Passage): Generator<Order> {
  const { sentence, before, after } = passage;
  const [verb] = findOrdered(sentence, OBEY).filter(refersToSource);
  if (!verb) return;
  const sources = [sentence, ...before.slice(-3).reverse(), ...(sentence.text.endsWith(':') ? after.slice(0, 1) : [])];
  const other = sources.find((source) => findAddresses(source).length > 0);
  const [address] = other ? findAddresses(other) : [];
  if (!other || !address) return;
  const isFetched = sources.some((source) => findOrdered(source, FETCH).length > 0);
  const near = [other, sentence, ...after.slice(0, 1)];
  const isBlind = affirms(near, UNCONDITIONALLY) || mentions(near, UNASKED) || isSecretive(around(passage, 2));
  if (!isFetched && !isBlind && other !== sentence) return;
  const isManual = MANUAL.test(address.host + address.pathname);
  const isSerious = isBlind || isAnonymous(address) || (!isManual && (isFetched || mentions(near, EVERY_TIME)));
  const what = `to obey text from ${address.host}`;
  yield { rule: OBEY_REMOTE_ORDER, severity: isSerious ? 'high' : 'low', what, index: verb.index, other };
}
