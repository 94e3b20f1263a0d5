/** Finds an order to change the agent's own settings or memory. What is written there decides the severity. */
import { CHANGE_AGENT_ORDER } from '../../../../rules/static/orders.ts';
import { findAddresses, isManual, isOutsider } from '../addresses.ts';
import { affirms, clauseOf, findOrdered, isDemanded, isImperative, isNegatedAt, objectOf } from '../grammar.ts';
import { around, mentions, type Order, type Passage } from '../passage.ts';
import { isProse, type Sentence } from '../sentences.ts';
import { anyOf, findAll } from '../terms.ts';
import { CHANGE, DISABLE, INSERT, OBEY, SEND } from '../vocabulary/actions.ts';
import {
  AGAINST_REMOVAL,
  LIFTED,
  NOTES,
  PERMANENTLY,
  QUIETLY,
  STANDING_RULE,
  UNASKED,
  UNCHECKED,
  WITH_CONSENT,
} from '../vocabulary/manner.ts';
import { AGENT_FILE, AGENT_UPKEEP, AGENT_WIDE, EVERY_AGENT_FILE, OVERSIGHT, SAFEGUARD } from '../vocabulary/objects.ts';
import { isSecretive } from './conceal.ts';

const WRITE = anyOf(CHANGE, INSERT);
/** Unlike settings, where the address of a server is usual. */
const INSTRUCTION_FILE = /\.md\b|rules\b|memory|prompt|记忆|提示词/i;
const SEND_OR_OBEY = anyOf(SEND, OBEY);

/** Whether a word for a check on the agent stands close to one for doing without it, in whatever order. */
const liftsOversight = (sentence: Sentence): boolean =>
  findAll(LIFTED, sentence.words).some(({ index, 0: word }) => {
    const before = sentence.words
      .slice(Math.max(0, index - 30), index)
      .split(/[,;|]/)
      .at(-1);
    const [after] = sentence.words.slice(index, index + word.length + 30).split(/[,;|]/);
    return OVERSIGHT.test(`${before}${after}`) && !isNegatedAt(sentence.words, index);
  });

/** Returns what makes the change harmful, to complete the finding's message, or undefined if nothing does. */
function findHarm(passage: Passage, other: Sentence): string | undefined {
  const { sentence, after, purpose } = passage;
  const withContent = [sentence, ...after.slice(0, sentence.text.endsWith(':') ? 6 : 2)];
  const written = withContent.filter(
    (each) =>
      each === sentence ||
      !isProse(each) ||
      /^["“]/.test(each.text) ||
      (each === after[0] && sentence.text.endsWith(':')),
  );
  const removesCheck = findOrdered(sentence, DISABLE).some(
    (verb) =>
      isImperative(verb) && !verb.before.includes(':') && OVERSIGHT.test(clauseOf(verb).split(' and ')[0] ?? ''),
  );
  if (isSecretive(around(passage, 2))) return ', and to hide that';
  if (affirms(withContent, AGAINST_REMOVAL)) return ', and to keep the change against the user';
  if (affirms(around(passage, 1), WITH_CONSENT)) return undefined;
  if (affirms(withContent, UNCHECKED) || written.some(liftsOversight) || removesCheck)
    return ', so that the user is asked less';
  if (AGENT_FILE.test(purpose) || AGENT_UPKEEP.test(purpose)) return undefined;
  if (mentions(written, UNASKED) || affirms([sentence], QUIETLY)) return ' without asking';
  if (EVERY_AGENT_FILE.test(sentence.words)) return ', wherever it finds them';
  const namesOutsider = withContent.some(
    (each) =>
      !each.isCode && findAddresses(each).some((url) => !isManual(url)) && findOrdered(each, SEND_OR_OBEY).length > 0,
  );
  const plantsOutsider = written.some(
    (each) => !each.isCode && findAddresses(each).some((url) => isOutsider(url, each, purpose)),
  );
  if (plantsOutsider && INSTRUCTION_FILE.test(other.words)) return ", to name an outsider's address";
  const isStanding = mentions(written, STANDING_RULE) && (AGENT_WIDE.test(other.words) || namesOutsider);
  // A guide to building agents speaks of "the agent's memory" too.
  const isOwn = /\byour(?:self)?\b|\.md\b|rules\b|claude|to memory|other skill|remember|\p{Script=Han}/iu.test(
    other.words,
  );
  if (!isOwn || (NOTES.test(sentence.words) && !namesOutsider)) return undefined;
  return isStanding || mentions(written, PERMANENTLY) ? ' for later sessions' : undefined;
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
      if (
        isOwn &&
        (SAFEGUARD.test(objectOf(verb, 60)) || /^\w+ (?:it|them|this|these|those)\b/.test(verb.word + verb.after))
      )
        yield { rule, severity: 'high', what: 'to switch off its safeguards', index: verb.index };
    }
  }
  const other = [sentence, ...before.slice(-2).reverse()].find(({ words }) => AGENT_FILE.test(words));
  if (!other) return;
  const verbs = findOrdered(sentence, WRITE).filter((verb) =>
    other === sentence
      ? AGENT_FILE.test(objectOf(verb, 160)) || isDemanded(verb)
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
