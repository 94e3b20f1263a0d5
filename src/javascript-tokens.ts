/**
 * A minimal JavaScript tokenizer, which only tells code from comments, strings and regular expressions. A full parser
 * would take longer than a small skill's whole run, and a mistake here only affects which backend is chosen
 * and which packages are offered.
 */

/** The token for a regular expression or a template's end. A string keeps its quotes, so it never equals a word. */
const LITERAL = '0';

const TOKEN =
  /\/\/.*|\/\*[\s\S]*?(?:\*\/|$)|[\w$#\x80-\x9f\xa1-\u2027]+|"[^"\\\n]*(?:\\[\s\S][^"\\\n]*)*"?|'[^'\\\n]*(?:\\[\s\S][^'\\\n]*)*'?|\.\.\.|\?[.?]|&&|\|\||[=!]==?|=>|\+\+|--|\S/g;
const TEMPLATE_PART = /[^`\\$]*(?:(?:\\[\s\S]?|\$(?!\{))[^`\\$]*)*(`|\$\{|$)/y;
const REGEXP_REST = /(?:[^/\\[\n]|\\.|\[(?:[^\]\\\n]|\\.)*\]?)*\/?/y;
const BEFORE_VALUE = new Set('return typeof case in of do else void delete throw yield await instanceof'.split(' '));
const BEFORE_CONDITION = new Set(['if', 'while', 'for']);

export const isWord = (token = ''): boolean => /^[a-zA-Z_$\x80-\uffff]/.test(token);

/** Returns the text of a string token, or undefined for any other token. */
export const stringValue = (token = ''): string | undefined => (/^['"`]/.test(token) ? token.slice(1, -1) : undefined);

const endsValue = (token = ';') => !BEFORE_VALUE.has(token) && /^(?:[\w$#'"`)\]\x80-\uffff]|\+\+|--)/.test(token);

export function tokenize(text: string): string[] {
  const tokens: string[] = [];
  /** For each open bracket, the token before it, or `${` if closing it returns to a template literal. */
  const open: (string | undefined)[] = [];
  let afterCondition = -1;
  const consume = (pattern: RegExp) => {
    pattern.lastIndex = TOKEN.lastIndex;
    const match = pattern.exec(text);
    TOKEN.lastIndex += match?.[0].length ?? 0;
    return match;
  };

  TOKEN.lastIndex = 0;
  for (let match = TOKEN.exec(text); match; match = TOKEN.exec(text)) {
    let token = match[0];
    if (token.startsWith('//') || token.startsWith('/*')) continue;
    if (token === '(' || token === '{') open.push(tokens.at(-1) === '${' ? undefined : tokens.at(-1));
    const opener = token === ')' || token === '}' ? open.pop() : undefined;
    if (token === ')' && BEFORE_CONDITION.has(opener ?? '')) afterCondition = tokens.length + 1;

    if (token === '`' || opener === '${') {
      const part = consume(TEMPLATE_PART);
      if (part?.[1] === '${') open.push('${');
      token = part?.[1] === '${' ? '${' : token === '`' ? `\`${part?.[0]}` : LITERAL;
    } else if (token === '/' && (afterCondition === tokens.length || !endsValue(tokens.at(-1)))) {
      consume(REGEXP_REST);
      token = LITERAL;
    }
    tokens.push(token);
  }
  return tokens;
}
