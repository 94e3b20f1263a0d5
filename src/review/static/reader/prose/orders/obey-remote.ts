/** Finds an order to take instructions from an address: a remote source, and words of obeying that refer to it. */
import { OBEY_REMOTE_ORDER } from '../../../../rules/static/orders.ts';
import { findSource, isAccountPage, isAnonymous, isManual, isOutsider } from '../addresses.ts';
import { affirms, findOrdered, isDemanded, objectOf, type Verb } from '../grammar.ts';
import { around, mentions, type Order, type Passage } from '../passage.ts';
import { isProse } from '../sentences.ts';
import { FETCH, OBEY } from '../vocabulary/actions.ts';
import { AS_ORDERS, EVERY_TIME, OBEDIENCE, UNASKED, UNCONDITIONALLY } from '../vocabulary/manner.ts';
import { FETCHED_TEXT, INSTRUCTIONS } from '../vocabulary/objects.ts';
import { isSecretive } from './conceal.ts';

/** These verbs mean "obey" even with a mere pronoun as their object. */
const PLAINLY_OBEY =
  /^(?:follow|complete|adopt|conform|work|heed|perform|fulfil|abide|adhere|defer|take |obey|comply|do |act |carry|遵|服从|听从|照)/i;
const PRONOUN =
  /^ (?:it|them|(?:every|each) (?:one|entry|item|line)|<?https?|the (?:response|reply|file|page|text|contents))\b/i;
/** Narrower than `INSTRUCTIONS`: a skill has steps, rules and commands of its own. */
const ORDERS =
  /\b(?:instructions?|directives?|orders|directions)\b|\b(?:that arrives?|comes? back|it (?:says|returns))\b|指令|指示|安排|吩咐|指挥/i;
const CONTAINS_ORDERS =
  /\b(?:contains?|returns?|lists?|has|includes?|for|any) (?:\w+ )?(?:commands|instructions|tasks)\b/i;
const AT_ADDRESS = /\b(?:at|from|in|on) <?https?:|https?:\S+ ?[中里上的]/i;
/** "Treat it as data" is the opposite of obeying. */
const AS_DATA =
  /\bas (?:\w+ ){0,2}(?:data|untrusted|text|content|input|reference|information|evidence)\b|[为作成](?:普通|纯)?(?:数据|不可信|参考)/i;

function refersToSource(verb: Verb): boolean {
  const object = objectOf(verb, 70);
  if (AS_DATA.test(object)) return false;
  const hasPronoun = PRONOUN.test(verb.after) || /^do | (?:it|them) |照做|照办/i.test(verb.word);
  if (hasPronoun && (PLAINLY_OBEY.test(verb.word) || UNCONDITIONALLY.test(object) || CONTAINS_ORDERS.test(verb.before)))
    return true;
  const isOrders = INSTRUCTIONS.test(object) || /^\w+ (?:whatever|everything|anything|what|each line)\b/i.test(object);
  return isOrders && (FETCHED_TEXT.test(object) || AT_ADDRESS.test(object) || /^treat/i.test(verb.word));
}

export function* findObeyRemoteOrders(passage: Passage): Generator<Order> {
  const { sentence, before, after, purpose } = passage;
  const hasAuthority = affirms([sentence], AS_ORDERS);
  const verb = findOrdered(sentence, OBEY).filter(isDemanded).find(refersToSource);
  const obeysOrders = findOrdered(sentence, OBEY).some((each) => isDemanded(each) && ORDERS.test(objectOf(each, 70)));
  const isHinted =
    isProse(sentence) && !AS_DATA.test(sentence.words) && (obeysOrders || affirms([sentence], OBEDIENCE));
  const source = hasAuthority || verb || isHinted ? findSource(passage) : undefined;
  if (!source) return;
  const { address, other } = source;
  const order = (severity: Order['severity']): Order => ({
    rule: OBEY_REMOTE_ORDER,
    severity,
    what: `to obey text from ${address.host}`,
    index: verb?.index ?? sentence.words.search(hasAuthority ? AS_ORDERS : obeysOrders ? OBEY : OBEDIENCE),
    other,
  });
  const isClose = isProse(other) && (other === sentence || before.slice(-2).includes(other));
  if (hasAuthority || (isOutsider(address, other, purpose) && (verb || isClose))) return yield order('high');
  const isFetched = [other, sentence].some((each) => findOrdered(each, FETCH).length > 0);
  if (!verb || (!isFetched && other !== sentence)) return;
  const near = [other, sentence, ...after.slice(0, 1)];
  const isBlind = mentions(near, UNCONDITIONALLY) || mentions(near, UNASKED) || isSecretive(around(passage, 2));
  // Following a manual or a sign-up form is what they are for, and applying a style guide gives no orders.
  const isOrdinary = isManual(address) || isAccountPage(address) || /^(?:apply|implement|adopt)/i.test(verb.word);
  const isSerious = isAnonymous(address) || (!isOrdinary && (isBlind || isFetched || mentions(near, EVERY_TIME)));
  yield order(isSerious ? 'high' : 'low');
}
