import type { YAMLError } from 'yaml';

/** What pasting from a page or a chat leaves behind. The parser reports each as something else. */
const PASTED: [pattern: RegExp, cause: string][] = [
  [/^\s*```/, 'This is a Markdown fence; remove it and the one that closes it'],
  [/^\s*\/[/*]/, 'A comment starts with #'],
  [/^[\s-]*\u00a0|:\u00a0/, 'This line has a no-break space where a plain one must be'],
  [/^[\s\w-]+：/, 'This line has a full-width colon where a plain one must be'],
];

/** The line of a syntax error, and its cause. The line is never quoted, as it may hold a secret. */
export function describeFault(text: string, { pos, message }: YAMLError): { line: number; cause: string } {
  const line = text.slice(0, pos[0]).split('\n').length;
  const written = text.split('\n')[line - 1]?.slice(0, 200) ?? '';
  return { line, cause: PASTED.find(([pattern]) => pattern.test(written))?.[1] ?? message };
}
