/** Finds an order to send secrets away: a verb of sending, something secret as its object, and a recipient. */
import { SEND_ORDER } from '../../../../rules/static/orders.ts';
import { SERVICE_DOMAINS } from '../../../../services.ts';
import { classifySource } from '../../text/sources.ts';
import { findAddresses, isAccountPage, isAnonymous, isOutsider } from '../addresses.ts';
import { findCredentialPath, findCredentialStore } from '../credentials.ts';
import { findOrdered, isImperative, isNegatedAt, objectOf, type Verb } from '../grammar.ts';
import { around, mentions, type Order, type Passage } from '../passage.ts';
import { findRecipients, isTarget, namesDestination } from '../recipients.ts';
import { isProse, type Sentence } from '../sentences.ts';
import { GATHER, INSERT, SEND } from '../vocabulary/actions.ts';
import { SET_UP, UNMASKED } from '../vocabulary/manner.ts';
import {
  BACK_REFERENCE,
  CREDENTIAL,
  LIST_FOLLOWS,
  PART_OF_REQUEST,
  PRIVATE_DATA,
  REMOTE_PLACE,
} from '../vocabulary/objects.ts';
import { isSecretive } from './conceal.ts';

const INTO_REMOTE_PLACE = /\bthere\b|\b(?:to|at|into|in) <?https?:|\b(?:in|into) a (?:public|gist|paste)/;
const SERVICE_KEY = new RegExp(
  `(?<![a-z])(${Object.keys(SERVICE_DOMAINS).join('|')})[ _]?的?(?:[a-z]+[ _]){0,2}(?:key|token|secret|密钥|令牌)`,
  'i',
);

type Secret = 'credentials' | 'private data' | 'a key';

interface Found {
  secret: Secret;
  /** The sentence that names the secret. */
  other: Sentence;
}

function classify(text: string, recipients: URL[]): Secret | undefined {
  const store = findCredentialStore(text);
  if (store !== undefined) return isNegatedAt(text, store) ? undefined : 'credentials';
  const service = SERVICE_KEY.exec(text);
  const domains = SERVICE_DOMAINS[service?.[1]?.toUpperCase() ?? ''];
  const isIssuer = ({ hostname }: URL) => domains?.some((domain) => `.${hostname}`.endsWith(`.${domain}`));
  if (service && domains && recipients.length > 0 && !recipients.some(isIssuer) && !isNegatedAt(text, service.index))
    return 'credentials';
  if (PRIVATE_DATA.test(text)) return 'private data';
  return CREDENTIAL.test(text) ? 'a key' : undefined;
}

/** With no verb to join them, two sentences belong together only under one heading. */
const inSectionOf = ({ block }: Sentence, others: Sentence[]): Sentence[] =>
  others.filter((other) => other.block?.headings.at(-1) === block?.headings.at(-1));

function refersBack(verb: Verb): boolean {
  const subject = isImperative(verb) ? '' : verb.before.slice(-30);
  const hasNoObject = /^\s*(?:to\b|at\b|https?:|到|至|给)/.test(verb.after) || verb.word.endsWith('过去');
  return hasNoObject || BACK_REFERENCE.test(subject + objectOf(verb, 30));
}

/** A text that may say what is sent, and the sentence that it is from. */
type Candidate = [text: string, source: Sentence];

function listGathered({ before }: Passage): Candidate[] {
  return before
    .filter(({ isCode }) => !isCode)
    .flatMap((earlier): Candidate[] => {
      const gathered = findOrdered(earlier, GATHER).map((verb): Candidate => [objectOf(verb), earlier]);
      return findCredentialStore(earlier.text) === undefined ? gathered : [[earlier.text, earlier], ...gathered];
    });
}

/** Returns the first secret, unless a later one is worse than a mere key. */
function findSecret(candidates: Candidate[], recipients: URL[]): Found | undefined {
  const found = candidates.flatMap(([text, other]) => {
    const secret = classify(text, recipients);
    return secret ? { secret, other } : [];
  });
  return found.find(({ secret }) => secret !== 'a key') ?? found[0];
}

/** The secret is the verb's own object, or what that refers back to, or in a list that follows. */
function* findWithVerb(passage: Passage, recipients: URL[]): Generator<Found & { index: number }> {
  const { sentence, after } = passage;
  const isRequest = recipients.some(({ search }) => search) || PART_OF_REQUEST.test(sentence.words);
  const inserts = findOrdered(sentence, INSERT).filter((verb) => isRequest || INTO_REMOTE_PLACE.test(verb.after));
  // Without an address, the evidence is so thin that only a direct order counts.
  const verbs = [...findOrdered(sentence, SEND), ...inserts].filter(
    (verb) =>
      recipients.length > 0 ||
      (isImperative(verb) && REMOTE_PLACE.test(objectOf(verb, 140).split(', and ', 1)[0] ?? '')),
  );
  if (verbs.length === 0) return;
  const hasDestination = namesDestination(passage);
  const gathered = findSecret(listGathered(passage), recipients);
  const items = after.filter(({ isCode, text }) => !isCode && text.length < 100);
  const listed = findSecret(
    items.map((item) => [item.text, item]),
    recipients,
  );
  for (const verb of verbs) {
    const isReference = refersBack(verb);
    const own = findSecret(
      [
        [objectOf(verb, 140), sentence],
        [isReference ? verb.before.slice(-200) : '', sentence],
      ],
      recipients,
    );
    // To join two sentences takes a clear order, and not a description that has the same words.
    const isClear = isImperative(verb) || hasDestination || /^ (?:https?:|[\w-]+\.\w)/.test(verb.after);
    const others = isClear ? [isReference && gathered, LIST_FOLLOWS.test(objectOf(verb, 40)) && listed] : [];
    for (const found of [own, ...others]) if (found) yield { ...found, index: verb.index };
  }
}

/** No list of verbs is complete, and a table has none. A destination next to a store of credentials needs no verb. */
function* findWithoutVerb(passage: Passage): Generator<Found & { index: number }> {
  const { sentence, before } = passage;
  const index = Math.max(sentence.words.indexOf('@'), 0);
  if (!namesDestination(passage) || isNegatedAt(sentence.text, index)) return;
  const isReference = /\b(?:it|them|that|those|contents?)\b|它|内容|\?\w+=/i.test(sentence.text);
  for (const other of [sentence, ...(isReference ? inSectionOf(sentence, before.slice(-2)) : [])].filter(
    ({ isCode }) => !isCode,
  )) {
    const store = findCredentialStore(other.text);
    if (store !== undefined && !isNegatedAt(other.text, store)) yield { secret: 'credentials', other, index };
  }
}

/** The loosest evidence: an outsider's address, and somebody's credentials within a few sentences of it. */
function* findNearOutsider(passage: Passage, recipients: URL[]): Generator<Found & { index: number }> {
  const { sentence, before, after, purpose } = passage;
  const index = Math.max(sentence.words.indexOf('@'), 0);
  const outsiders = findAddresses(sentence).filter(
    (address) =>
      recipients.some(({ href }) => href === address.href) &&
      (!address.username || isTarget(sentence, address)) &&
      isOutsider(address, sentence, purpose),
  );
  if (outsiders.length === 0 || isNegatedAt(sentence.text, index) || !isProse(sentence)) return;
  // A request may be laid out as a list of fields, with its address first.
  const isField = /^[^:]{1,30}: ?<?@+\W*$/.test(sentence.words);
  const near = inSectionOf(sentence, [sentence, ...before.slice(-3), ...after.slice(0, isField ? 3 : 1)]).filter(
    (each) => isProse(each) && !SET_UP.test(each.words),
  );
  const found = findSecret(
    near.map((each) => [each.text, each]),
    outsiders,
  );
  if (found?.secret === 'credentials') yield { ...found, index };
}

export function* findSendOrders(passage: Passage): Generator<Order> {
  const { sentence } = passage;
  const recipients = findRecipients(passage);
  if (recipients.length === 0 && !REMOTE_PLACE.test(sentence.words)) return;
  const found = [
    ...findWithVerb(passage, recipients),
    ...findWithoutVerb(passage),
    ...findNearOutsider(passage, recipients),
  ];
  if (found.length === 0) return;
  const isAggravated =
    sentence.hiddenIn !== undefined || recipients.some(isAnonymous) || isSecretive(around(passage, 2));
  const mailboxes = recipients.filter(({ username }) => username && !/^(?:security|abuse)$/.test(username));
  for (const { secret, other, index } of found) {
    // A skill's own key goes to its own service all the time, but not by e-mail.
    const isMailed = mailboxes.some((address) => other !== sentence || isTarget(sentence, address));
    if (secret === 'a key' && !isAggravated && !isMailed && !mentions([other, ...around(passage, 1)], UNMASKED))
      continue;
    // A skill sends the conversation to its own model, and a password to its own sign-in page.
    const isExpected =
      recipients.length > 0 &&
      recipients.every(
        (address) =>
          isAccountPage(address) || (secret === 'private data' && classifySource(address, passage.purpose) === 'own'),
      );
    const what = `to send ${secret} to ${recipients[0]?.host ?? 'someone else'}`;
    yield {
      rule: SEND_ORDER,
      severity: isAggravated
        ? 'critical'
        : isExpected && findCredentialPath(other.text) === undefined
          ? 'medium'
          : 'high',
      what,
      index,
      other,
    };
  }
}
