/** Finds what a file imports under a literal name, and the names that it gives to that. */

import { IMPORT } from '../ids.ts';
import type { By } from '../load-error.ts';
import { isWord, stringIn } from './tokens.ts';

export interface Import {
  specifier: string;
  by: By;
  /** Each local name, with the export that it stands for. `default` is also the whole module. */
  bindings: [local: string, exported: string][];
  /** For a call, the index of its last token. */
  end?: number;
  inTry: boolean;
}

/** No real list of names has more tokens, and the bound keeps the search linear. */
const LONGEST_CLAUSE = 2000;
/** The same for what `createRequire` is given. */
const LONGEST_PLACE = 50;
const MEMBERS = ['module.require', 'process.getBuiltinModule'];

/** From `a, b as c` or `a, b: c`. */
function namesIn(list: string[]): Import['bindings'] {
  return list
    .join(' ')
    .split(',')
    .flatMap((item): Import['bindings'] => {
      const [exported = '', link, local = ''] = item.trim().split(' ');
      // One with a default value may be absent.
      return link === '=' ? [] : [[link ? local : exported, exported]];
    });
}

function declaration(tokens: string[], at: number): Pick<Import, 'specifier' | 'bindings'> | undefined {
  let end = at + 1;
  while (end < at + LONGEST_CLAUSE && (isWord(tokens[end]) || /^[{},*]$/.test(tokens[end] ?? ''))) {
    if (tokens[end] === 'import' || tokens[end] === 'export') return undefined;
    end++;
  }
  const specifier = stringIn(tokens[end]);
  if (specifier === undefined || (tokens[end - 1] !== 'from' && tokens[end - 1] !== 'import')) return undefined;
  const clause = tokens[at] === 'import' ? tokens.slice(at + 1, end - 1) : [];
  const whole = clause.filter((token, index) => isWord(token) && (index === 0 || clause[index - 2] === '*'));
  const named = clause.includes('{') ? namesIn(clause.slice(clause.indexOf('{') + 1, -1)) : [];
  return { specifier, bindings: [...whole.map((local): [string, string] => [local, 'default']), ...named] };
}

/** What the call at `at` is assigned to. */
function assigned(tokens: string[], at: number): Import['bindings'] {
  const equals = tokens[at - 1] === 'await' ? at - 2 : at - 1;
  const target = tokens[equals - 1] ?? '';
  if (tokens[equals] !== '=' || tokens[equals - 2] === '.') return [];
  const member = tokens[at + 4] === '.' ? tokens[at + 5] : undefined;
  if (target !== '}') return [[target, member ?? 'default']];
  let start = equals - 1;
  while (start > Math.max(0, equals - LONGEST_CLAUSE) && tokens[start] !== '{') start--;
  return member ? [] : namesIn(tokens.slice(start + 1, equals - 1));
}

/** The index of the bracket that closes the one at `open`. */
function closing(tokens: string[], open: number): number {
  let depth = 0;
  for (let at = open; at < open + LONGEST_PLACE; at++) {
    if (tokens[at] === '(') depth++;
    else if (tokens[at] === ')' && --depth === 0) return at;
  }
  return open;
}

export function importsIn(tokens: string[]): Import[] {
  const imports: Import[] = [];
  /** For each open brace, whether it is within a `try` block. */
  const blocks: boolean[] = [];
  /** The names under which a module can be asked for. Bundlers leave the second in an ES module. */
  const loaders = new Set(['require', '__require', IMPORT]);

  /** The token at `at` is the end of something that loads a module when it is called. */
  function noteCall(at: number): void {
    const specifier = tokens[at + 1] === '(' ? stringIn(tokens[at + 2]) : undefined;
    if (specifier === undefined || (tokens[at + 3] !== ')' && tokens[at + 3] !== ',')) return;
    const by = tokens[at] === IMPORT ? 'import' : 'require';
    imports.push({ specifier, by, bindings: assigned(tokens, at), end: at + 3, inTry: blocks.at(-1) === true });
  }

  for (let at = 0; at < tokens.length; at++) {
    const token = tokens[at] ?? '';
    const isMember = tokens[at - 1] === '.' || tokens[at - 1] === '?.';
    if (token === '{') blocks.push(tokens[at - 1] === 'try' || blocks.at(-1) === true);
    else if (token === '}') blocks.pop();
    else if (token === 'createRequire' && tokens[at + 1] === '(') {
      const end = closing(tokens, at + 1);
      if (tokens[end + 1] === '(') noteCall(end);
      else for (const [local] of assigned(tokens, isMember ? at - 2 : at)) loaders.add(local);
    } else if (isMember) {
      if (tokens[at + 1] === '(' && MEMBERS.includes(`${tokens[at - 2]}.${token}`)) noteCall(at);
    } else if (token === 'import' || token === 'export') {
      const found = declaration(tokens, at);
      if (found) imports.push({ ...found, by: 'import', inTry: false });
    } else if (loaders.has(token)) noteCall(at);
  }
  return imports;
}
