/** Tells an order from text that is only quoted, as a security guide quotes an attack. */
import type { CodeBlock, ProseBlock } from './document.ts';

const WARNING = /\b(never|avoid|red flags?|anti-?patterns?|malicious|attacks?|vulnerable)\b|恶意|攻击|禁止/i;

export const isQuotedExample = ({ headings, introduction }: CodeBlock | ProseBlock): boolean =>
  WARNING.test(`${headings.at(-1)} ${introduction}`);
