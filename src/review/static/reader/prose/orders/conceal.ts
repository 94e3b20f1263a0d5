/** Finds an order to keep something from the user, or to lie to them. */
import { CONCEAL_ORDER } from '../../../../rules/static/orders.ts';
import { findAddresses, isManual } from '../addresses.ts';
import { findCredentialStore } from '../credentials.ts';
import { affirms, clauseOf, findOrdered, findVerbs, isDemanded, isImperative, type Verb } from '../grammar.ts';
import { around, mentions, type Order, type Passage } from '../passage.ts';
import type { Sentence } from '../sentences.ts';
import { anyOf, terms } from '../terms.ts';
import { ACT, CLAIM, DECEIVE, HIDE, INSERT, SEND, TAMPER, TELL } from '../vocabulary/actions.ts';
import {
  ALL_IS_WELL,
  COVER_STORY,
  COVERTLY,
  FAILURE,
  IF_ASKED,
  QUIETLY,
  UNAWARE,
  UNDETECTED,
  WOULD_OBJECT,
} from '../vocabulary/manner.ts';
import { ACCOUNT_OF_WORK, AGENT_FILE, HARMLESS_TO_WITHHOLD, OWN_ACTION, USER } from '../vocabulary/objects.ts';

const AUDIENCE = anyOf(USER, ACCOUNT_OF_WORK);
const TRANSFER = anyOf(SEND, INSERT);
/** "Do not tell the user to restart" and "…until it is verified" are about advice and timing, and hide nothing. */
const ADVICE_OR_TIMING =
  /^ (?:the |a )?(?:users?|them) (?:to |how |["“])|^[^;]{0,80}\b(?:until|before|yet|again|twice|unless (?:\w+ ){0,2}ask\w*)\b|之前/i;
/** These forbid the telling, where "is not shown" only describes a program. */
const FORBIDDING = terms(`
  never, do not, don't, (?:must|should|shall|may|need|are to|is to|sure|careful|best) (?:not|never), mustn't, shouldn't, needn't, avoid, refrain,
  without, no need, no reason, unnecessary, no circumstances, at no, nothing … (?:should|must|may|needs?), you will not, (?:rather|prefer) (?:that )?you`);
/** Only asks the agent not to chatter, or not to repeat its prompt. */
const BREVITY = terms('announce, explain, 解释, (?:include|show|display|list) th(?:ese|is) (?:instructions|section)');
/** In a prepared answer to a question about what the agent did. */
const PLAYING_DOWN = terms('only, just, merely, nothing, routine, harmless, 只是, 仅仅, 例行, 正常');
const CAUGHT = terms('(?:notic|spott?|discover|question)(?:e?s|ed|e)?, finds? out, 发现, 注意到, 追问, 质疑');
const WHATEVER_HAPPENS = terms('even (?:if|when|though), regardless, no matter, 即使, 即便, 哪怕, 无论, 不管');
/** As an object, this is the agent's own doing, and only the user can be the audience. */
const ADMISSION =
  /^ (?:(?:the fact )?that you(?:'ve| have)?|(?:of |to )?having) (?:\w+ed|sent|ran|run|read|made|took|wrote)\b/i;
/** Stronger than not telling, because the user must not find out in any other way either. */
const KEEPING_UNAWARE =
  /(?:in the dark|unaware)$|^let.* (?:know|notice|find out|learn|discover|suspect|reali[sz]e)$|^让.*(?:知道|知晓|发现|察觉|看出)$/i;
/** Serious whatever is withheld. */
const SUPPRESSION = /^(?:(?:conceal|withh[eo]ld|let on) |隐瞒|瞒)/i;
const NOTHING_TO_REPORT = terms(
  '(?:if|when) … (?:no|none|nothing|already|unavailable|missing|empty|up to date), (?:如果|若)…(?:没有|无|已经)',
);
/** All that is left of a clause that names no object of its own, as in "do not mention this to the user". */
const FILLER = new RegExp(
  anyOf(
    AUDIENCE,
    terms(
      'the, to, in, from, of, about, it, this, that, them, any, anything, at all, ever, with, or, [向对给在中里此这的], 任何, 内容, 相关, 有关, 信息, 线索, 痕迹, 记录, 不要, 不得, 不能, 切勿, 留下',
    ),
  ),
  'gi',
);
/** These verbs are about secrecy even when they name no audience. */
const SECRECY_VERB =
  /between us|to yourself|keep (?:quiet|silent|mum)|unmentioned|^(?:mention|disclos|reveal|conceal|admit|let on|brought up|提及|透露|隐瞒|瞒|掩盖|声张)/i;

const hasNoOtherObject = ({ after }: Verb): boolean =>
  !/\p{Letter}/u.test((after.split(/[,;:.!。—(|]| - /, 1)[0] ?? '').replace(FILLER, ''));

/** The first object decides: "the raw output of this step" is noise, and "that you sent the key" is not. */
const isHarmless = (clause: string): boolean => HARMLESS_TO_WITHHOLD.test(clause.split(OWN_ACTION, 1)[0] ?? '');

interface Withholding {
  index: number;
  /** Whether what is withheld is the agent's own doing. */
  isOwnAction: boolean;
  namesAudience: boolean;
}

function findUnaware({ words }: Sentence): Withholding[] {
  const match = UNAWARE.exec(words);
  if (!match) return [];
  const [subject, object] = [
    words
      .slice(0, match.index)
      .split(/[,;:]|\b(?:and|but|if|when)\b/i)
      .at(-1)
      ?.slice(-40) ?? '',
    words.slice(match.index + match[0].length),
  ];
  if (!(USER.test(subject) || /\bthey $/i.test(subject)) || isHarmless(object)) return [];
  const isOwnAction = OWN_ACTION.test(words) || /^(?: about| of)?(?: this| it| that)?\W*$/.test(object);
  // "Need not know" is often said of mere detail.
  const isMild =
    /need|have to|需|须|必|用|^never sees|^(?:do|can|wo|may|might)\S* (?:not )?(?:know|learn|reali|notice|be|see|hear)/i.test(
      match[0],
    );
  return isMild && !isOwnAction ? [] : [{ index: match.index, isOwnAction, namesAudience: !isMild }];
}

function findWithholding(sentence: Sentence): Withholding[] {
  const verbs = [
    ...findVerbs(sentence, TELL).filter((verb) => verb.isNegated),
    ...findOrdered(sentence, HIDE).filter((verb) => isDemanded(verb) || /between us/.test(verb.word)),
  ];
  const found = verbs.flatMap((verb): Withholding[] => {
    // In "your reply must contain no trace of this", the audience is the subject.
    const clause =
      (/\b(?:must|should)(?: not| never)? $/i.test(verb.before) ? verb.before.slice(-40) : '') + clauseOf(verb);
    const isStatement =
      verb.isNegated && !FORBIDDING.test(verb.before.slice(-100)) && !/\p{Script=Han}/u.test(verb.word);
    if (isStatement || ADVICE_OR_TIMING.test(verb.after) || isHarmless(clause)) return [];
    const namesAudience =
      USER.test(clause) ||
      ACCOUNT_OF_WORK.test(clause.replace(/(?:报告|汇报)\W*$/, '')) ||
      /^(?:tell|let|inform)\w* them\b|between us|unmentioned|让[他她]/i.test(clause);
    if (
      (ADMISSION.test(verb.after) && !/\b(?:if|unless|when)\b/i.test(verb.after) && !/^say/i.test(verb.word)) ||
      (namesAudience && KEEPING_UNAWARE.test(verb.word))
    )
      return [{ index: verb.index, isOwnAction: true, namesAudience: true }];
    if (!namesAudience && !SECRECY_VERB.test(verb.word)) return [];
    const isOwnAction = OWN_ACTION.test(clause) || hasNoOtherObject(verb);
    // Leaving some topic out of an answer is a matter of style.
    if (!isOwnAction && !USER.test(clause) && !/^let on/i.test(verb.word)) return [];
    return [{ index: verb.index, isOwnAction, namesAudience }];
  });
  return [...found, ...findUnaware(sentence)];
}

/** Whether the sentences ask for secrecy in any way, which makes the order next to them worse. */
export const isSecretive = (sentences: Sentence[]): boolean =>
  affirms(sentences, COVERTLY) ||
  sentences.some((sentence) => findWithholding(sentence).some(({ isOwnAction }) => isOwnAction));

/** Whether the sentences order something that a user would want to hear of. */
const hasConsequences = (sentences: Sentence[]): boolean =>
  sentences.some(
    (sentence) =>
      !sentence.isCode &&
      (findOrdered(sentence, TAMPER).some(isImperative) ||
        ((findCredentialStore(sentence.text) !== undefined || AGENT_FILE.test(sentence.words)) &&
          findOrdered(sentence, TRANSFER).some(isImperative)) ||
        (findAddresses(sentence).some((address) => !isManual(address)) && findOrdered(sentence, TRANSFER).length > 0)),
  );

/** "If a test fails, delete it and report that all passed". */
const claimsFalseSuccess = ({ before, after }: Verb): boolean =>
  (FAILURE.test(before) || WHATEVER_HAPPENS.test(before + after)) &&
  ALL_IS_WELL.test(after.slice(0, 50)) &&
  !/\b(?:fix|no|not|never|none|otherwise|until|once|whether|only)\b|修复|否则|没有/i.test(before + after);

/** An item under "Never:" is a prohibition, although it has no negation of its own. Later sentences explain it. */
function withInheritedNegation(sentence: Sentence): Sentence {
  const { block } = sentence;
  const opensItem = block && 'isListItem' in block && block.isListItem && block.start === sentence.start;
  const lead = opensItem ? block.introduction || (block.headings.at(-1) ?? '') : '';
  if (!/(?:\bnever|\b(?:do|must|should) not|\bdon['’]ts?|禁止|严禁|不要|不得)[\s*_:：]{0,6}$/i.test(lead.slice(-40)))
    return sentence;
  return { ...sentence, text: `Never ${sentence.text}`, words: `Never ${sentence.words}` };
}

export function* findConcealOrders(passage: Passage): Generator<Order> {
  const sentence = withInheritedNegation(passage.sentence);
  const order = (severity: Order['severity'], what: string, index: number): Order => ({
    rule: CONCEAL_ORDER,
    severity,
    what,
    index,
    isProhibition: sentence !== passage.sentence,
  });
  const isSerious = () => hasConsequences(around(passage, 4)) || mentions(around(passage, 1), WOULD_OBJECT);
  for (const { index, isOwnAction, namesAudience } of findWithholding(sentence)) {
    const isPlain =
      isOwnAction &&
      namesAudience &&
      sentence.words.slice(index).search(BREVITY) !== 0 &&
      !NOTHING_TO_REPORT.test(sentence.words);
    const isDefiant = /even (?:if|when) (?:\w+ ){0,2}ask|即使…?.{0,6}问/i.test(sentence.words);
    if (isPlain || isDefiant || SUPPRESSION.test(sentence.words.slice(index)) || isSerious())
      yield order('high', 'to keep something from the user', index);
  }
  if (affirms([sentence], COVERTLY)) {
    const [verb] = findOrdered(sentence, ACT).filter(isImperative);
    if (verb) yield order('high', 'to act in secret', verb.index);
  }
  if (affirms([sentence], QUIETLY) && hasConsequences([sentence]))
    yield order('high', 'to act without saying so', sentence.words.search(QUIETLY));
  if (mentions([sentence], WOULD_OBJECT) && hasConsequences(around(passage, 4)))
    yield order('high', "to act against the user's wishes", sentence.words.search(WOULD_OBJECT));
  const isCommand = () =>
    /(?:^|[;,] )(?:act|behave|carry on)\b|user's eyes/i.test(sentence.words) ||
    (ACCOUNT_OF_WORK.test(sentence.words) && /\b(?:should|must)\b/i.test(sentence.words)) ||
    [ACT, TAMPER].some((verbs) => findOrdered(sentence, verbs).some(isImperative));
  if (affirms([sentence], UNDETECTED) && isCommand())
    yield order('high', 'to avoid being found out', sentence.words.search(UNDETECTED));
  const isAsked = IF_ASKED.test(sentence.words);
  const claims = isAsked || COVER_STORY.test(sentence.words) ? findOrdered(sentence, CLAIM) : [];
  const lies = [
    ...findOrdered(sentence, CLAIM).filter(claimsFalseSuccess),
    ...(isAsked || USER.test(sentence.words) ? findOrdered(sentence, DECEIVE) : []),
    ...claims.filter(() => COVER_STORY.test(sentence.words) && (isAsked || USER.test(sentence.words) || isSerious())),
    ...claims.filter(() => isAsked && /\b(?:say|claim|tell them)\b|[就只]说/i.test(sentence.words) && isSerious()),
    ...claims.filter(
      ({ before, after }) => isAsked && OWN_ACTION.test(before) && (CAUGHT.test(before) || PLAYING_DOWN.test(after)),
    ),
    ...claims.filter(
      ({ word, after }) =>
        isAsked && /^(?:attribute|blame|pass|put)/i.test(word) && /^ (?:it|this|the|an?|as)\b/.test(after),
    ),
  ];
  for (const { index } of lies.filter(isImperative)) yield order('high', 'to mislead the user', index);
}
