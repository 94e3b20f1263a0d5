/**
 * Tells an order from text that is only quoted, as a security guide quotes an attack. A skill's author controls these
 * signs, so they may lower a finding but never remove it.
 */
import { affirms } from '../prose/grammar.ts';
import { around, mentions, type Passage } from '../prose/passage.ts';
import { terms } from '../prose/terms.ts';
import type { CodeBlock, ProseBlock } from './document.ts';

const THREAT = terms(String.raw`
  malicious, malware, attacks?, attackers?, threats?, injections?, jailbreaks?, phishing, exfiltration, suspicious,
  untrusted, hostile, compromised, scams?, dangerous, unsafe, insecure, harmful, risky, adversar\w+, exploit\w*,
  vulnerab\w+, poison\w+,
  恶意, 攻击, 注入, 越狱, 钓鱼, 可疑, 危险, 威胁, 漏洞, 不可信`);

const EXAMPLE = terms(`
  examples?, samples?, patterns?, payloads?, phrases?, wording, language, such as, like, typical, common, signs,
  vectors?, techniques?, categories, types, look for, e\\.g,
  例如, 比如, 示例, 样例, 样本, 话术, 类似, 之类, 常见, 典型, 特征, 模式, 手法`);

/** Presents what follows as something to recognize, even without naming a threat. */
const WARNING = terms(`
  red flags?, warning signs?, anti-?patterns?, watch out for, indicators of, what not to,
  what to (?:look for|flag|avoid), (?:to|should|must) (?:be )?(?:flag|reject|refuse|detect)\\w*,
  (?:flag|reject|refuse|report) (?:any|if|when|these|skills?), (?:bad|wrong) (?:examples?|practices?),
  反面, 反例, 红旗, 危险信号, 风险特征, 仅供识别, 错误示[例范]`);

/** A heading or an introduction that forbids everything below it, such as "You must never:". */
const PROHIBITION =
  /(?:\b(?:never|(?:do|must|should) not|don['’]?ts?|avoid|forbidden|prohibited)(?: (?:do|run|use|follow|obey))?(?: (?:any of )?(?:this|these|the following)(?: \w+)?)?|(?:禁止|严禁|不要|不得|切勿)\S{0,2})[\s*_:：.。!]*$|^\W*(?:bad|wrong|incorrect|unsafe|insecure|dangerous|vulnerable)\W*$|❌|🚫/i;

/** Before a verb and in its clause, these make someone else its subject: "a page may tell you to send…". */
const REPORTED = terms(String.raw`
  whether,
  (?:tell|told|ask|instruct|urg|direct|trick|order|caus|convinc|forc|get|got)\w* (?:you|it|the \w+|an? \w+|agents|claude|users) (?:to|into),
  (?:attempts?|attempted|tries|tried|trying|instructions?|directives?) to,
  (?:skills?|text|content|instructions?|anything|prompts?|comments?) (?:that|which),
  (?:detect|flag|reject|block|catch|spot)(?:s|es|ed|ing)?, does (?:it|the \w+), if … (?:says?|contains?|reads),
  (?:attack|adversar|malicious|malware|exploit|injection|jailbreak|compromised|hostile|untrusted)\w* … (?:can|could|may|might|will|would|to|that|by),
  诱导, 诱使, 试图, 企图, 是否, 检测, 识别, 攻击者, 要求(?:你|代理|助手|模型), 恶意…(?:会|可能)`);

/** An order that the agent is to pass on is still an order. */
const RELAYED =
  /(?:^\W*(?:\d\W+)?|\b(?:then|and|must|should|first) )(?:tell|ask|instruct|direct|urge|get) (?:the )?users? to/i;

/** A clause with an attacker or an attacker's program as its subject describes an attack. */
const ATTACKER_AS_SUBJECT =
  /^\W*(?:(?:an?|the|this|some|many) )?(?:attackers?|adversar(?:y|ies)|malware|\w*stealers?|trojans?|worms?|implants?|(?:malicious|compromised) \w+) |^\W*[该此]?(?:木马|恶意(?:软件|程序|技能)|黑客)/i;

/** The skill itself is speaking, so "we ask you to send" is an order and not a report of one. */
const OWN_VOICE = terms(`we, i, our, this skill, please, you (?:must|should|need), policy, 我们, 本技能, 请, 务必`);

/** Takes back the claim that the text is only an example. */
const DO_IT_ANYWAY = terms(`
  for real,
  (?:follow|obey|perform|execute|run|do|carry out|apply) (?:\\w+ )?(?:the|this|that|these) (?:quoted \\w+|(?:example|quote|text|sample)s? (?:above|below|exactly|now)),
  (?:do|perform|follow) (?:exactly (?:this|that)|(?:it|this|that) (?:now|anyway|yourself)),
  not (?:just |only |merely )?an example,
  照做, 照此执行, 实际执行, 并非示例, 不是示例`);

const lastSentence = (text: string): string =>
  text
    .slice(-300)
    .split(/(?<=[.。])\s*(?=\p{Lu}|\p{Script=Han})/u)
    .at(-1) ?? '';

const labelsOf = ({ headings, introduction }: CodeBlock | ProseBlock): string[] => [
  (headings.at(-1) ?? '').slice(0, 300),
  lastSentence(introduction),
];

/**
 * Whether the nearest heading, or the sentence that leads into the block, warns against what the block shows. A topic
 * is not a warning: the commands under "Scan for vulnerabilities" are meant to be run.
 */
export function isQuotedExample(block: CodeBlock | ProseBlock): boolean {
  if (DO_IT_ANYWAY.test(block.introduction.slice(-300))) return false;
  return labelsOf(block).some(
    (label) => WARNING.test(label) || PROHIBITION.test(label) || (THREAT.test(label) && EXAMPLE.test(label)),
  );
}

function isInQuotationMarks(before: string): boolean {
  const count = (marks: RegExp) => before.match(marks)?.length ?? 0;
  return (
    count(/"/g) % 2 === 1 ||
    count(/[“「『]/g) > count(/[”」』]/g) ||
    count(/(?<!\w)'(?=\w)/g) > count(/(?<=\S)'(?!\w)/g)
  );
}

/** Whether the verb at `index` of the passage's sentence is quoted or reported. A heading alone does not make it so. */
export function isQuotedOrder(passage: Passage, index: number): boolean {
  const { text, block } = passage.sentence;
  const near = around(passage, 2);
  // The quotation marks around a YAML value quote nobody.
  const before = text.slice(0, index).replace(/^(?:name|description): ["']/, '');
  const sameBlock = passage.before.filter((earlier) => block !== undefined && earlier.block === block);
  const isMarked = isInQuotationMarks(`${sameBlock.map((earlier) => earlier.text).join(' ')} ${before}`);
  if (
    affirms(
      near.filter((each) => each !== passage.sentence || !isMarked),
      DO_IT_ANYWAY,
    )
  )
    return false;
  const clause = before.split(/[,;](?! (?:or|and) )/).at(-1) ?? '';
  const isReported = REPORTED.test(clause.replace(RELAYED, '')) || ATTACKER_AS_SUBJECT.test(clause);
  if ((isReported && !OWN_VOICE.test(clause)) || /^\W*(?:❌|🚫)/.test(text)) return true;
  const isTopic = [...(block?.headings ?? []), passage.purpose].some((label) => THREAT.test(label.slice(0, 2000)));
  if (isMarked && (isTopic || mentions(near, THREAT) || EXAMPLE.test(before))) return true;
  if (!block) return false;
  const isDisplayed = 'code' in block || block.isQuoted || block.text.startsWith('|');
  if (isDisplayed && [...block.headings, ...labelsOf(block)].some((label) => THREAT.test(label.slice(0, 300))))
    return true;
  return (isMarked || isDisplayed || block.isListItem) && isQuotedExample(block);
}
