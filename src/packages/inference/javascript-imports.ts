/** Finds the imports of a JavaScript or TypeScript file, and how sure it is that a run reaches each of them. */
import { isWord, stringValue, tokenize } from '../../javascript-tokens.ts';
import { leastSure, type Need, type SourceImport, type SourceScan } from './need.ts';

interface Block {
  /** The need of the code in this block. */
  need: Need;
  isAtLoad: boolean;
  /** For a `try` or `catch` block: the range of `imports` that the `try` block holds. */
  tried?: { start: number; end?: number };
  /** It throws or exits. */
  fails?: boolean;
}

/** After one of these tokens, a call runs only under a condition, or later. */
const CONDITIONAL = new Set(['&&', '||', '??', '?', ':', '=>', ')', 'else']);
/** How far a function's head is searched for its name. */
const MAX_HEAD_TOKENS = 30;

/** Whether the brace at `i` opens `function main() {` or the function in `(async () => {`, which scripts call at once. */
function opensMainFunction(tokens: string[], i: number): boolean {
  const head = tokens
    .slice(Math.max(0, i - MAX_HEAD_TOKENS), i)
    .join(' ')
    .slice(-200);
  return /(?:function main|main = (?:async )?|(?:^|[;})'"] )\( async(?: function)?) ?\([^(){}]*\)[^(){};]*$/.test(head);
}

export function scanJavaScript(source: string): SourceScan {
  const tokens = tokenize(source);
  const imports: SourceImport[] = [];
  const scan: SourceScan = { imports, hasComputedImport: false, strings: [], commands: [] };
  if (/child_process|\bBun\.|\bWorker\b/.test(source)) scan.strings = tokens.flatMap((each) => stringValue(each) ?? []);
  const top: Block = { need: 'required', isAtLoad: true };
  const blocks: Block[] = [];
  let lastTried: Block['tried'];
  /** Whether the declaration that is being read imports only types, which leave no import at run time. */
  let isTypeOnly = false;

  for (const [i, token] of tokens.entries()) {
    const block = blocks.at(-1) ?? top;
    const [before = '', next] = [tokens[i - 1], tokens[i + 1]];
    if (token === '{') {
      const isCatch = before === 'catch' || (before === ')' && tokens.slice(Math.max(0, i - 6), i).includes('catch'));
      const isMain = block === top && opensMainFunction(tokens, i);
      const need = before === 'try' || isMain ? block.need : leastSure(block.need, 'possible');
      const tried = before === 'try' ? { start: imports.length } : isCatch ? lastTried : undefined;
      blocks.push({ need, isAtLoad: block.isAtLoad && !isMain, tried });
      lastTried = undefined;
    } else if (token === '}') {
      const { tried, fails } = blocks.pop() ?? top;
      if (tried && tried.end === undefined) lastTried = { ...tried, end: imports.length };
      // The bound keeps deeply nested blocks from taking quadratic time.
      else if (tried && !fails)
        for (const found of imports.slice(tried.start, Math.min(tried.start + 100, tried.end ?? 0)))
          found.need = 'optional';
    } else if (token === 'throw' || (token === 'exit' && !/^[0)]$/.test(tokens[i + 2] ?? ''))) {
      block.fails = true;
    } else if (token === 'exit' || token === 'return') {
      // The code after an early end is no longer sure to run.
      const ended = token === 'exit' ? [top, blocks[0]] : [blocks[0]];
      for (const each of ended) if (each) each.need = leastSure(each.need, 'possible');
    } else if ((token === 'require' || token === 'import') && next === '(' && before !== '.') {
      const name = /^[,)]$/.test(tokens[i + 3] ?? '') ? stringValue(tokens[i + 2]) : undefined;
      const previous = before === 'await' ? (tokens[i - 2] ?? '') : before;
      const need =
        tokens[i + 4] === '.' && tokens[i + 5] === 'catch'
          ? 'optional'
          : CONDITIONAL.has(previous)
            ? 'possible'
            : 'required';
      if (name === undefined) scan.hasComputedImport = true;
      else if (before !== 'typeof')
        imports.push({ name, members: [], need: leastSure(block.need, need), isAtLoad: block.isAtLoad });
    } else if (token === 'import' || token === 'export') {
      isTypeOnly = next === 'type' && tokens[i + 2] !== 'from' && tokens[i + 2] !== ',';
    } else if (
      before === 'import' ||
      (before === 'from' && (isWord(tokens[i - 2]) || /^[}*]$/.test(tokens[i - 2] ?? '')))
    ) {
      const name = stringValue(token);
      if (name !== undefined && !isTypeOnly) imports.push({ name, members: [], need: 'required', isAtLoad: true });
    }
  }
  return scan;
}
