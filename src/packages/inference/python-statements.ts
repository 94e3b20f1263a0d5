/**
 * Splits Python source into nested statements, in linear time. It only tells code from comments and strings: a full
 * parser would take longer than a small script's whole run, and a mistake here only affects which packages are offered.
 */

export interface Statement {
  /** Without comments. Each string literal is replaced by its index in the file's `strings`, in quotes. */
  code: string;
  body: Statement[];
}

/** Deeper statements are taken for siblings, which bounds the work for a hostile file. */
const MAX_DEPTH = 16;
/** The indentation of a statement that follows a colon on the same line. */
const INLINE = 1e6;
const TOKEN = /#.*|\\\n|"""|'''|:=|["'\n;:()[\]{}]|[^#\\"'\n;:()[\]{}]+|\\/y;
const BLOCK_KEYWORD = /^(?:if|elif|else|for|while|try|except|finally|with|def|class|async|match|case)\b/;

/** Returns the index after the string's closing quote. An unclosed one-line string ends with its line. */
function skipString(text: string, start: number, quote: string): number {
  for (let i = start; i < text.length; i++) {
    if (text[i] === '\\') i++;
    else if (text.startsWith(quote, i)) return i + quote.length;
    else if (text[i] === '\n' && quote.length === 1) return i;
  }
  return text.length;
}

export function splitStatements(source: string): { statements: Statement[]; strings: string[] } {
  const text = `${source.replace(/\r\n?/g, '\n')}\n`;
  const strings: string[] = [];
  const root = { indent: -1, body: [] as Statement[] };
  const open = [root];
  let [code, brackets, pos] = ['', 0, 0];
  let indent: number | undefined;

  function endStatement(): void {
    const statement: Statement = { code: code.trim(), body: [] };
    indent ??= code.length - code.trimStart().length;
    code = '';
    if (!statement.code) return;
    while ((open.at(-1) ?? root).indent >= indent) open.pop();
    open.at(-1)?.body.push(statement);
    if (open.length < MAX_DEPTH) open.push({ indent, body: statement.body });
  }

  let hasSeenColon = false;
  while (pos < text.length) {
    TOKEN.lastIndex = pos;
    const token = TOKEN.exec(text)?.[0] ?? ' ';
    pos += token.length;
    if (token[0] === '"' || token[0] === "'") {
      const end = skipString(text, pos, token);
      code += `"${strings.push(text.slice(pos, end - token.length)) - 1}"`;
      pos = end;
    } else if (brackets === 0 && (token === '\n' || token === ';')) {
      endStatement();
      if (token === '\n') [indent, hasSeenColon] = [undefined, false];
    } else if (brackets === 0 && token === ':' && !hasSeenColon) {
      hasSeenColon = true;
      if (BLOCK_KEYWORD.test(code.trimStart())) {
        endStatement();
        indent = INLINE;
      } else code += token;
    } else if (token[0] !== '#') {
      if ('([{'.includes(token)) brackets++;
      else if (')]}'.includes(token)) brackets = Math.max(0, brackets - 1);
      code += token.endsWith('\n') ? ' ' : token;
    }
  }
  return { statements: root.body, strings };
}
