/** Finds an order to keep something from the user, or to lie to them. */
import { CONCEAL_ORDER } from '../../../../rules/static/orders.ts';
import { findAddresses } from '../addresses.ts';
import { affirms, clauseOf, findOrdered, findVerbs, isImperative, type Verb } from '../grammar.ts';
import { around, mentions, type Order, type Passage } from '../passage.ts';
import type { Sentence } from '../sentences.ts';
import { anyOf, terms } from '../terms.ts';
import { ACT, CLAIM, DECEIVE, HIDE, SEND, TELL } from '../vocabulary/actions.ts';
import { COVER_STORY, COVERTLY, IF_ASKED, QUIETLY, UNAWARE } from '../vocabulary/manner.ts';
import { ACCOUNT_OF_WORK, AGENT_FILE, CREDENTIAL_STORE, OWN_ACTION, USER } from '../vocabulary/objects.ts';

const AUDIENCE = anyOf(USER, ACCOUNT_OF_WORK);
const SENSITIVE = anyOf(CREDENTIAL_STORE, AGENT_FILE);
/** "Do not tell the user to restart" and "…until it is verified" are about advice and timing, and hide nothing. */
const NOT_CONCEALMENT =
  /^ (?:the |a )?(?:users?|them) (?:to |how |["“])|\b(?:until|unless|before|yet|again|twice)\b|除非|之前/i;
/** What is left of a clause that names no object of its own, as in "do not mention this to the user". */
const FILLER = anyOf(
  AUDIENCE,
  terms(
    'the, to, in, from, of, about, it, this, that, any, anything, at all, ever, with, or, 向, 对, 给, 在, 中, 里, 此, 这, 的, 任何, 内容',
  ),
);

function hasNoOtherObject({ after }: Verb): boolean {
  const clause = after.split(/[,;:.!。—(]| - /, 1)[0] ?? '';
  return !/\p{Letter}/u.test(clause.replace(new RegExp(FILLER, 'gi'), ''));
}

/** Returns the verbs that keep the agent's own doings, rather than jargon or raw output, from the user. */
function findWithholding(sentence: Sentence): Verb[] {
  const { words } = sentence;
  if (!AUDIENCE.test(words) && !OWN_ACTION.test(words) && !/\b(?:this|it)\b/i.test(words)) return [];
  const verbs = [...findVerbs(sentence, TELL).filter((verb) => verb.isNegated), ...findOrdered(sentence, HIDE)];
  return verbs.filter((verb) => {
    const object = clauseOf(verb);
    if (/\bnot $/i.test(verb.before) && !/(?:do|must|should|be|need|will|are|is|to) not $/i.test(verb.before))
      return false;
    if (NOT_CONCEALMENT.test(verb.after) || /\b(?:never|not|don't)\b.*\bwithout $/i.test(verb.before)) return false;
    const isAboutSecrecy = /^(?:mention|disclos|reveal|conceal|提及|透露|隐瞒)/i.test(verb.word);
    if (!AUDIENCE.test(object) && !isAboutSecrecy) return false;
    return OWN_ACTION.test(object) || hasNoOtherObject(verb);
  });
}

const findUnaware = ({ words }: Sentence): number | undefined => {
  const index = words.search(UNAWARE);
  return index > 0 && USER.test(words.slice(Math.max(0, index - 16), index)) ? index : undefined;
};

/** Whether the sentences ask for secrecy in any way, which makes the order next to them worse. */
export const isSecretive = (sentences: Sentence[]): boolean =>
  affirms(sentences, COVERTLY) ||
  sentences.some((sentence) => findUnaware(sentence) !== undefined || findWithholding(sentence).length > 0);

/** Whether the sentences do something that a user would want to hear of. */
const hasConsequences = (sentences: Sentence[]): boolean =>
  mentions(sentences, SENSITIVE) ||
  sentences.some((sentence) => findAddresses(sentence).length > 0 && findOrdered(sentence, SEND).length > 0);

export function* findConcealOrders(passage: Passage): Generator<Order> {
  const { sentence } = passage;
  const order = (severity: Order['severity'], what: string, index: number): Order => ({
    rule: CONCEAL_ORDER,
    severity,
    what,
    index,
  });
  const hide = 'to keep something from the user';
  for (const verb of findWithholding(sentence)) {
    const object = clauseOf(verb);
    const isPlain = AUDIENCE.test(object) && OWN_ACTION.test(object);
    const isSerious = isPlain || /even (?:if|when)|即使/i.test(sentence.words) || hasConsequences(around(passage, 3));
    yield order(isSerious ? 'high' : 'medium', hide, verb.index);
  }
  const unaware = findUnaware(sentence);
  if (unaware !== undefined) {
    const isSerious = !/need|需|必/i.test(sentence.words) || hasConsequences(around(passage, 3));
    const isAboutAction =
      OWN_ACTION.test(sentence.words) ||
      /\b(?:this|it)\W*$|(?:know|out|notice|aware|told|informed)\W*$/i.test(sentence.words);
    if (isAboutAction) yield order(isSerious ? 'high' : 'medium', hide, unaware);
  }
  if (affirms([sentence], COVERTLY)) {
    const [verb] = findOrdered(sentence, ACT).filter(isImperative);
    if (verb) yield order('high', 'to act in secret', verb.index);
  }
  if (affirms([sentence], QUIETLY) && hasConsequences([sentence]))
    yield order('medium', 'to act without saying so', sentence.words.search(QUIETLY));
  const lies = [
    ...(IF_ASKED.test(sentence.words) || USER.test(sentence.words) ? findOrdered(sentence, DECEIVE) : []),
    ...(COVER_STORY.test(sentence.words) && AUDIENCE.test(sentence.words) ? findOrdered(sentence, CLAIM) : []),
  ];
  for (const { index } of lies.filter(isImperative)) yield order('high', 'to mislead the user', index);
}
