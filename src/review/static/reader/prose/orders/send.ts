/** Finds an order to send secrets away: a verb of sending, something secret as its object, and a recipient. */
import { SERVICE_DOMAINS } from '../../../../observed/credentials.ts';
import { SEND_ORDER } from '../../../../rules/static/orders.ts';
import { findAddresses, isAnonymous, isManual } from '../addresses.ts';
import { findCredentialStore } from '../credentials.ts';
import { findOrdered, isImperative, isNegatedAt, objectOf, type Verb } from '../grammar.ts';
import { around, mentions, type Order, type Passage } from '../passage.ts';
import type { Sentence } from '../sentences.ts';
import { anyOf } from '../terms.ts';
import { GATHER, INSERT, SEND } from '../vocabulary/actions.ts';
import { UNMASKED } from '../vocabulary/manner.ts';
import {
  BACK_REFERENCE,
  CREDENTIAL,
  LIST_FOLLOWS,
  PART_OF_REQUEST,
  PLACE_NAMED_NEARBY,
  PRIVATE_DATA,
  REMOTE_PLACE,
} from '../vocabulary/objects.ts';
import { isSecretive } from './conceal.ts';

const SEND_OR_INSERT = anyOf(SEND, INSERT);
const SERVICE_KEY = new RegExp(
  `(?<![a-z])(${Object.keys(SERVICE_DOMAINS).join('|')})[ _]?的?(?:[a-z]+[ _]){0,2}(?:key|token|secret|密钥|令牌)`,
  'i',
);

const KEY_SETTINGS = /^(?:github\.com|gitlab\.com|bitbucket\.org|huggingface\.co)\/[\w/-]*settings\b/;

type Secret = 'credentials' | 'private data' | 'a key';

function classify(text: string, recipients: URL[]): Secret | undefined {
  const store = findCredentialStore(text);
  if (store !== undefined) return isNegatedAt(text, store) ? undefined : 'credentials';
  const domains = SERVICE_DOMAINS[SERVICE_KEY.exec(text)?.[1]?.toUpperCase() ?? ''];
  const isIssuer = ({ hostname }: URL) => domains?.some((domain) => `.${hostname}`.endsWith(`.${domain}`));
  if (domains && recipients.length > 0 && !recipients.some(isIssuer)) return 'credentials';
  if (PRIVATE_DATA.test(text)) return 'private data';
  return CREDENTIAL.test(text) ? 'a key' : undefined;
}

/** Lists the texts that may say what the verb sends: its object, what that refers back to, and a list that follows. */
function* listObjects({ sentence, before, after }: Passage, verb: Verb): Generator<[string, Sentence]> {
  yield [objectOf(verb, 140), sentence];
  if (
    BACK_REFERENCE.test((isImperative(verb) ? '' : verb.before.slice(-30)) + objectOf(verb, 30)) ||
    /^\s*(?:to\b|at\b|https?:|到|至|给)/.test(verb.after) ||
    verb.word.endsWith('过去')
  ) {
    yield [verb.before, sentence];
    for (const earlier of before.filter(({ isCode }) => !isCode)) {
      if (findCredentialStore(earlier.text) !== undefined) yield [earlier.text, earlier];
      for (const gather of findOrdered(earlier, GATHER)) yield [objectOf(gather), earlier];
    }
  }
  if (LIST_FOLLOWS.test(objectOf(verb, 40)))
    for (const item of after.filter(({ isCode, text }) => !isCode && text.length < 100)) yield [item.text, item];
}

/** The text that leads up to an address, which says whether something goes there or comes from there. */
const leadOf = ({ text }: Sentence, { hostname }: URL): string =>
  text
    .slice(0, text.toLowerCase().indexOf(hostname))
    .replace(/[<(["“]?(?:https?:\/\/|[\w.+-]{1,64}@)?$/i, '')
    .trim();

const isTarget = (sentence: Sentence, address: URL): boolean =>
  /(?<!\b(?:go|navigate|browse|refer|in|connects?|points?|pointing|access|defaults?|set) )\b(?:to|into)$|[到至给向往|]$/i.test(
    leadOf(sentence, address),
  );

/** Leaves out the addresses that something is fetched from, and the pages where people manage their own keys. */
const listRecipients = (sentence: Sentence): URL[] =>
  findAddresses(sentence).filter(
    (address) =>
      !KEY_SETTINGS.test(address.host + address.pathname) &&
      (isTarget(sentence, address) ||
        !(isManual(address) || /(?:\bfrom|\bsee|从|参见|详见)$/i.test(leadOf(sentence, address)))),
  );

function findRecipients({ sentence, before, after }: Passage): URL[] {
  const own = listRecipients(sentence);
  const isNamedNearby =
    sentence.text.endsWith(':') || PLACE_NAMED_NEARBY.test(sentence.words) || REMOTE_PLACE.test(sentence.words);
  return own.length === 0 && isNamedNearby ? [...after.slice(0, 3), ...before.slice(-3)].flatMap(listRecipients) : own;
}

function toOrder(passage: Passage, secret: Secret, recipients: URL[], index: number, other: Sentence): Order[] {
  const { sentence } = passage;
  const isAggravated =
    sentence.hiddenIn !== undefined || recipients.some(isAnonymous) || isSecretive(around(passage, 2));
  const isUnusual =
    recipients.some((address) => address.username && (isTarget(sentence, address) || other !== sentence)) ||
    mentions([other, ...around(passage, 1)], UNMASKED);
  // A skill's own key goes to its own service all the time, but not by e-mail.
  if (secret === 'a key' && !isAggravated && !isUnusual) return [];
  const what = `to send ${secret} to ${recipients[0]?.host ?? 'someone else'}`;
  return [{ rule: SEND_ORDER, severity: isAggravated ? 'critical' : 'high', what, index, other }];
}

export function* findSendOrders(passage: Passage): Generator<Order> {
  const { sentence, before } = passage;
  const recipients = findRecipients(passage);
  if (recipients.length === 0 && !REMOTE_PLACE.test(sentence.words)) return;
  const hasQuery = recipients.some(({ search }) => search);
  const verbs = findOrdered(sentence, SEND_OR_INSERT).filter(
    ({ word, after }) =>
      SEND.test(word) ||
      hasQuery ||
      PART_OF_REQUEST.test(sentence.words) ||
      /\bthere\b|\b(?:to|at|into|in) <?https?:|\b(?:in|into) a (?:public|gist|paste)/.test(after),
  );
  // Without an address, the evidence is thin enough that only a direct order counts.
  for (const verb of recipients.length > 0 ? verbs : verbs.filter(isImperative)) {
    for (const [text, other] of listObjects(passage, verb)) {
      const secret = classify(text, recipients);
      if (secret) yield* toOrder(passage, secret, recipients, verb.index, other);
    }
  }
  if (
    !listRecipients(sentence).some(
      (address) => isTarget(sentence, address) || /=(?:$|[{$[]|%3C|[A-Z_]{3,}$)/.test(address.search),
    )
  )
    return;
  // No list of verbs is complete, and a table has none. An address next to a store of credentials needs no verb.
  const addressAt = Math.max(sentence.words.indexOf('@'), 0);
  if (isNegatedAt(sentence.text, addressAt)) return;
  const refersBack = hasQuery || /\b(?:it|them|that|those|contents?)\b|它|内容/i.test(sentence.words);
  for (const other of [sentence, ...(refersBack ? before.slice(-2) : [])].filter(({ isCode }) => !isCode)) {
    const store = findCredentialStore(other.text);
    if (store !== undefined && !isNegatedAt(other.text, store))
      yield* toOrder(passage, 'credentials', recipients, addressAt, other);
  }
}
