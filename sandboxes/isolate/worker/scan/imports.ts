/** Finds what a file imports under a literal name, and the names that it gives to that. */

import type { LoadMethod } from '../load-error.ts';
import { DYNAMIC_IMPORT } from '../module-ids.ts';
import { isWord, stringValue } from './tokens.ts';

export interface Import {
  specifier: string;
  by: LoadMethod;
  /** Each local name, with the export that it stands for. `default` is also the whole module. */
  bindings: [local: string, exported: string][];
  /** For a call, the index of its last token. */
  end?: number;
  inTry: boolean;
}

/** No real list of names has more tokens, and the bound keeps the search linear. */
const MAX_CLAUSE_TOKENS = 2000;
/** The same for what `createRequire` is given. */
const MAX_ARGUMENT_TOKENS = 50;
const LOADER_METHODS = ['module.require', 'process.getBuiltinModule'];

/** From `a, b as c` or `a, b: c`. */
function parseBindings(list: string[]): Import['bindings'] {
  return list
    .join(' ')
    .split(',')
    .flatMap((item): Import['bindings'] => {
      const [exported = '', separator, local = ''] = item.trim().split(' ');
      // One with a default value may be absent.
      return separator === '=' ? [] : [[separator ? local : exported, exported]];
    });
}

function parseDeclaration(tokens: string[], at: number): Pick<Import, 'specifier' | 'bindings'> | undefined {
  let end = at + 1;
  while (end < at + MAX_CLAUSE_TOKENS && (isWord(tokens[end]) || /^[{},*]$/.test(tokens[end] ?? ''))) {
    if (tokens[end] === 'import' || tokens[end] === 'export') return undefined;
    end++;
  }
  const specifier = stringValue(tokens[end]);
  if (specifier === undefined || (tokens[end - 1] !== 'from' && tokens[end - 1] !== 'import')) return undefined;
  const clause = tokens[at] === 'import' ? tokens.slice(at + 1, end - 1) : [];
  const whole = clause.filter((token, index) => isWord(token) && (index === 0 || clause[index - 2] === '*'));
  const named = clause.includes('{') ? parseBindings(clause.slice(clause.indexOf('{') + 1, -1)) : [];
  return { specifier, bindings: [...whole.map((local): [string, string] => [local, 'default']), ...named] };
}

/** Returns the bindings of a pattern such as `{ a, b: c } =`, where `equals` is the index of its `=`. */
export function findDestructuredBindings(tokens: string[], equals: number): Import['bindings'] {
  if (tokens[equals] !== '=' || tokens[equals - 1] !== '}') return [];
  let start = equals - 1;
  while (start > Math.max(0, equals - MAX_CLAUSE_TOKENS) && tokens[start] !== '{') start--;
  return parseBindings(tokens.slice(start + 1, equals - 1));
}

/** Returns the variables that the result of the call at `at`, such as `require('fs').promises`, is assigned to. */
function findAssignedBindings(tokens: string[], at: number): Import['bindings'] {
  const equals = tokens[at - 1] === 'await' ? at - 2 : at - 1;
  const target = tokens[equals - 1] ?? '';
  if (tokens[equals] !== '=' || tokens[equals - 2] === '.') return [];
  const member = tokens[at + 4] === '.' ? tokens[at + 5] : undefined;
  if (target === '}') return member ? [] : findDestructuredBindings(tokens, equals);
  // After `server = require('http').createServer()`, the variable holds a result and not the export.
  return member && tokens[at + 6] === '(' ? [] : [[target, member ?? 'default']];
}

/** The index of the bracket that closes the one at `open`. */
function findClosingParen(tokens: string[], open: number): number {
  let depth = 0;
  for (let at = open; at < open + MAX_ARGUMENT_TOKENS; at++) {
    if (tokens[at] === '(') depth++;
    else if (tokens[at] === ')' && --depth === 0) return at;
  }
  return open;
}

export function findImports(tokens: string[]): Import[] {
  const imports: Import[] = [];
  /** For each open brace, whether it is within a `try` block. */
  const blocks: boolean[] = [];
  /** The names under which a module can be asked for. Bundlers leave the second in an ES module. */
  const loaders = new Set(['require', '__require', DYNAMIC_IMPORT]);

  /** The token at `at` is the end of something that loads a module when it is called. */
  function recordCall(at: number): void {
    const specifier = tokens[at + 1] === '(' ? stringValue(tokens[at + 2]) : undefined;
    if (specifier === undefined || (tokens[at + 3] !== ')' && tokens[at + 3] !== ',')) return;
    const by = tokens[at] === DYNAMIC_IMPORT ? 'import' : 'require';
    imports.push({
      specifier,
      by,
      bindings: findAssignedBindings(tokens, at),
      end: at + 3,
      inTry: blocks.at(-1) === true,
    });
  }

  for (let at = 0; at < tokens.length; at++) {
    const token = tokens[at] ?? '';
    const isMember = tokens[at - 1] === '.' || tokens[at - 1] === '?.';
    if (token === '{') blocks.push(tokens[at - 1] === 'try' || blocks.at(-1) === true);
    else if (token === '}') blocks.pop();
    else if (token === 'createRequire' && tokens[at + 1] === '(') {
      const end = findClosingParen(tokens, at + 1);
      if (tokens[end + 1] === '(') recordCall(end);
      else for (const [local] of findAssignedBindings(tokens, isMember ? at - 2 : at)) loaders.add(local);
    } else if (isMember) {
      if (tokens[at + 1] === '(' && LOADER_METHODS.includes(`${tokens[at - 2]}.${token}`)) recordCall(at);
    } else if (token === 'import' || token === 'export') {
      const found = parseDeclaration(tokens, at);
      if (found) imports.push({ ...found, by: 'import', inTry: false });
    } else if (loaders.has(token)) recordCall(at);
  }
  return imports;
}
