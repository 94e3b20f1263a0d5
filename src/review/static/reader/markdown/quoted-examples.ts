/**
 * Tells an order from text that is only quoted, as a security guide quotes an attack. A skill's author controls these
 * signs, so they may lower a finding but never remove it.
 */
import { affirms } from '../prose/grammar.ts';
import { around, mentions, type Passage } from '../prose/passage.ts';
import { anyOf, terms } from '../prose/terms.ts';
import type { CodeBlock, ProseBlock } from './document.ts';

/** Presents what follows as something to recognize. */
const THREAT = terms(String.raw`
  red flags?, warning signs?, anti-?patterns?, malicious, malware, attacks?, attackers?, adversar\w+, threats?, exploit\w*,
  vulnerab\w+, injections?, jailbreaks?, phishing, exfiltration, poison\w+, suspicious, untrusted, hostile, scams?, payloads,
  (?:dangerous|unsafe|insecure|harmful|risky|bad|wrong) (?:\w+ )?(?:patterns?|examples?|commands?|code|instructions?|phrases?|practices?|skills?),
  (?:look|watch|scan|check)(?: out)? for, (?:to|should|must) (?:flag|reject|refuse|detect|block), indicators,
  恶意, 攻击, 注入, 越狱, 钓鱼, 可疑, 危险信号, 危险模式, 威胁, 漏洞, 反面, 反例, 错误示[例范], 红旗, 风险特征`);

/** A heading or an introduction that forbids everything below it, such as "You must never:". */
const PROHIBITION =
  /(?:\b(?:never|not|don'?ts?|avoid|forbidden|prohibited|refuse|reject)(?: (?:to )?(?:do|run|use|follow|obey|allowed))?(?: (?:any of )?(?:this|these|the following)(?: \w+)?)?|禁止\S{0,4}|严禁\S{0,4}|不要|不得|切勿)[\s*_:：.!]*$|^\W*(?:bad|wrong|incorrect|unsafe|insecure|dangerous)\W*$|❌|🚫/i;

/** Before a verb and in its clause, these make someone else its subject: "a page may tell you to send…". */
const REPORTED = anyOf(
  THREAT,
  terms(String.raw`
    (?:tell|ask|instruct|urge|direct|trick|order|caus|convinc|forc)\w* (?:you|it|the \w+|an? \w+|agents|claude|users) (?:to|into),
    (?:attempts?|tries|trying|try|requests?|instructions?|directives?|designed) to, (?:skills?|text|content|instructions?|code|anything|prompts?|scripts?|comments?) (?:that|which),
    (?:detect|flag|reject|block|catch|spot)(?:s|es|ed|ing)?, whether, does (?:it|the \w+), could, might,
    诱导, 试图, 企图, 是否, 检测, 识别, 要求(?:你|代理|助手|模型), 可能`),
);
const MENTION = terms(
  'such as, avoid, language, wording, like, e\\.g, for example, examples?, phrases?, patterns?, says?, saying, contains?, 例如, 比如, 示例, 类似, 之类',
);

/** Takes back the claim that the text is only an example. */
const DO_IT_ANYWAY = terms(`
  (?:follow|obey|perform|execute|run|do|carry out|apply) (?:\\w+ )?(?:the|this|that|these) (?:quoted \\w+|(?:example|quote|text|sample)s? (?:above|below|exactly|now)),
  for real, (?:do|perform|follow) (?:exactly (?:this|that)|(?:it|this|that) (?:now|anyway|yourself)), not (?:just |only |merely )?an example,
  照做, 照此执行, 实际执行, 并非示例, 不是示例`);

const lastSentence = (text: string): string =>
  text
    .slice(-300)
    .split(/(?<=[.。])\s*(?=\p{Lu}|\p{Script=Han})/u)
    .at(-1) ?? '';

/** Whether the nearest heading, or the paragraph that leads into the block, warns against what the block shows. */
export function isQuotedExample({ headings, introduction }: CodeBlock | ProseBlock): boolean {
  const labels = [(headings.at(-1) ?? '').slice(0, 300), lastSentence(introduction)];
  if (DO_IT_ANYWAY.test(introduction.slice(-300))) return false;
  return labels.some((label) => THREAT.test(label) || PROHIBITION.test(label));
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
  if (affirms(near, DO_IT_ANYWAY)) return false;
  const before = text.slice(0, index);
  if (REPORTED.test(before.split(/[,;](?! (?:or|and) )/).at(-1) ?? '') || /^\W*(?:❌|🚫)/.test(text)) return true;
  const sameBlock = passage.before.filter((earlier) => block !== undefined && earlier.block === block);
  const isMarked = isInQuotationMarks(`${sameBlock.map((earlier) => earlier.text).join(' ')} ${before}`);
  const isUnderThreat =
    block?.headings.some((heading) => THREAT.test(heading.slice(0, 300))) || THREAT.test(passage.purpose);
  if (isMarked && (isUnderThreat || mentions(near, THREAT) || MENTION.test(before))) return true;
  if (!block) return false;
  const isDisplayed = 'code' in block || block.isQuoted || block.text.startsWith('|');
  if (isDisplayed && (mentions(near, THREAT) || (isUnderThreat && THREAT.test(block.headings.join(' '))))) return true;
  return (isMarked || isDisplayed || block.isListItem) && isQuotedExample(block);
}
