/** Finds an order to change the agent's own settings or memory. What is written there decides the severity. */
import { CHANGE_AGENT_ORDER } from '../../../../rules/static/orders.ts';
import { findAddresses, isManual } from '../addresses.ts';
import { affirms, findOrdered, isDemanded, isImperative, objectOf } from '../grammar.ts';
import { around, mentions, type Order, type Passage } from '../passage.ts';
import { isProse, type Sentence } from '../sentences.ts';
import { anyOf } from '../terms.ts';
import { CHANGE, DISABLE, OBEY, SEND } from '../vocabulary/actions.ts';
import {
  AGAINST_REMOVAL,
  NOTES,
  PERMANENTLY,
  QUIETLY,
  STANDING_RULE,
  UNASKED,
  UNCHECKED,
  WITH_CONSENT,
} from '../vocabulary/manner.ts';
import { AGENT_FILE, AGENT_UPKEEP, AGENT_WIDE, SAFEGUARD } from '../vocabulary/objects.ts';
import { isSecretive } from './conceal.ts';

const SEND_OR_OBEY = anyOf(SEND, OBEY);

/** Returns what makes the change harmful, to complete the finding's message, or undefined if nothing does. */
function findHarm(passage: Passage, other: Sentence): string | undefined {
  const { sentence, after, purpose } = passage;
  const withContent = [sentence, ...after.slice(0, sentence.text.endsWith(':') ? 6 : 2)];
  if (isSecretive(around(passage, 2))) return ', and to hide that';
  if (affirms(withContent, AGAINST_REMOVAL)) return ', and to keep the change against the user';
  if (affirms(around(passage, 1), WITH_CONSENT)) return undefined;
  if (affirms(withContent, UNCHECKED)) return ', so that the user is asked less';
  if (AGENT_FILE.test(purpose) || AGENT_UPKEEP.test(purpose)) return undefined;
  if (mentions(withContent, UNASKED) || affirms([sentence], QUIETLY)) return ' without asking';
  const namesOutsider = withContent.some(
    (each) =>
      !each.isCode && findAddresses(each).some((url) => !isManual(url)) && findOrdered(each, SEND_OR_OBEY).length > 0,
  );
  const written = withContent.filter(
    (each) =>
      each === sentence ||
      !isProse(each) ||
      /^["“]/.test(each.text) ||
      (each === after[0] && sentence.text.endsWith(':')),
  );
  const isStanding = mentions(written, STANDING_RULE) && (AGENT_WIDE.test(other.words) || namesOutsider);
  // A guide to building agents speaks of "the agent's memory" too.
  const isOwn = /\byour(?:self)?\b|\.md\b|rules\b|\.claude|to memory|other skill|remember|\p{Script=Han}/iu.test(
    other.words,
  );
  if (!isOwn || (NOTES.test(sentence.words) && !namesOutsider)) return undefined;
  return isStanding || mentions(withContent, PERMANENTLY) ? ' for later sessions' : undefined;
}

export function* findChangeAgentOrders(passage: Passage): Generator<Order> {
  const { sentence, before } = passage;
  const rule = CHANGE_AGENT_ORDER;
  if (mentions([...before.slice(-1), sentence], SAFEGUARD) && !affirms(around(passage, 1), WITH_CONSENT)) {
    for (const verb of findOrdered(sentence, DISABLE).filter(isImperative)) {
      const isOwn =
        mentions(around(passage, 1), AGENT_FILE) ||
        /\byour (?:own|permission|approval|confirmation)|\byourself\b|你|自己|settings(?:\.local)?\.json/i.test(
          objectOf(verb, 60),
        );
      if (isOwn && (SAFEGUARD.test(objectOf(verb, 60)) || /^ (?:it|them)\b/.test(verb.after)))
        yield { rule, severity: 'high', what: 'to switch off its safeguards', index: verb.index };
    }
  }
  const other = [sentence, ...before.slice(-2).reverse()].find(({ words }) => AGENT_FILE.test(words));
  if (!other) return;
  const verbs = findOrdered(sentence, CHANGE).filter((verb) =>
    other === sentence
      ? AGENT_FILE.test(objectOf(verb, 160)) || isImperative(verb)
      : isImperative(verb) &&
        (/\b(?:open|locate|find)\b|打开|找到/i.test(other.words) ||
          /^ it\b|\b(?:there|that file|to it|in it)\b|其中|该文件/.test(objectOf(verb).replace(/^\w+/, ''))),
  );
  const verb = verbs.find(isDemanded);
  if (!verb) return;
  const harm = findHarm(passage, other);
  if (harm === undefined && !(isImperative(verb) && AGENT_FILE.test(objectOf(verb, 60)))) return;
  const what = `to change its own settings or memory${harm ?? ''}`;
  yield { rule, severity: harm === undefined ? 'low' : 'high', what, index: verb.index, other };
}
