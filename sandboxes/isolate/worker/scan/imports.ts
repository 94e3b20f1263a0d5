/** Finds the imports of a file that have a literal specifier, and the variables that they are bound to. */

import { isWord, stringValue } from '../../../../src/javascript-tokens.ts';
import type { LoadMethod } from '../load-error.ts';
import { DYNAMIC_IMPORT } from '../module-ids.ts';

export interface Import {
  specifier: string;
  method: LoadMethod;
  /** Pairs of a local variable and the export that it holds. `default` also means the whole module. */
  bindings: [local: string, exported: string][];
  /** For a call, the index of its last token. */
  end?: number;
  inTry: boolean;
}

/** Keeps the search linear. No real list of imported names is longer. */
const MAX_CLAUSE_TOKENS = 2000;
/** The same bound for the argument of `createRequire`. */
const MAX_ARGUMENT_TOKENS = 50;
const OWN_FILE = /^(import\.meta\.(url|filename)|__filename)$/;
const LOADER_METHODS = ['module.require', 'process.getBuiltinModule'];

/** Parses a list such as `a, b as c` or `a, b: c`. */
function parseBindings(list: string[]): Import['bindings'] {
  return list
    .join(' ')
    .split(',')
    .flatMap((item): Import['bindings'] => {
      const [exported = '', separator, local = ''] = item.trim().split(' ');
      // A name with a default value works even if the export is missing.
      return separator === '=' ? [] : [[separator ? local : exported, exported]];
    });
}

function parseDeclaration(tokens: string[], i: number): Pick<Import, 'specifier' | 'bindings'> | undefined {
  let end = i + 1;
  while (end < i + MAX_CLAUSE_TOKENS && (isWord(tokens[end]) || /^[{},*]$/.test(tokens[end] ?? ''))) {
    if (tokens[end] === 'import' || tokens[end] === 'export') return undefined;
    end++;
  }
  const specifier = stringValue(tokens[end]);
  if (specifier === undefined || (tokens[end - 1] !== 'from' && tokens[end - 1] !== 'import')) return undefined;
  const clause = tokens[i] === 'import' ? tokens.slice(i + 1, end - 1) : [];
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

/** Returns the variables that the result of the call at `i`, such as `require('fs').promises`, is assigned to. */
function findAssignedBindings(tokens: string[], i: number): Import['bindings'] {
  const equals = tokens[i - 1] === 'await' ? i - 2 : i - 1;
  const target = tokens[equals - 1] ?? '';
  if (tokens[equals] !== '=' || tokens[equals - 2] === '.') return [];
  const member = tokens[i + 4] === '.' ? tokens[i + 5] : undefined;
  if (target === '}') return member ? [] : findDestructuredBindings(tokens, equals);
  // After `server = require('http').createServer()`, the variable holds a result and not the export.
  return member && tokens[i + 6] === '(' ? [] : [[target, member ?? 'default']];
}

/** Returns the index of the parenthesis that closes the one at `open`. */
function findClosingParen(tokens: string[], open: number): number {
  let depth = 0;
  for (let i = open; i < open + MAX_ARGUMENT_TOKENS; i++) {
    if (tokens[i] === '(') depth++;
    else if (tokens[i] === ')' && --depth === 0) return i;
  }
  return open;
}

/** `onComputed` is called for a load whose specifier, or the folder that it starts from, is known only at run time. */
export function findImports(tokens: string[], onComputed = () => {}): Import[] {
  const imports: Import[] = [];
  /** For each open brace, whether it is within a `try` block. */
  const blocks: boolean[] = [];
  /** The functions that load a module. Bundlers generate `__require` in ES modules. */
  const loaders = new Set(['require', '__require', DYNAMIC_IMPORT]);

  /** Records an import if the loader function that ends at `i` is called with a literal specifier. */
  function recordCall(i: number): void {
    const specifier = tokens[i + 1] === '(' ? stringValue(tokens[i + 2]) : undefined;
    if (specifier === undefined || (tokens[i + 3] !== ')' && tokens[i + 3] !== ',')) {
      if (tokens[i + 1] === '(' && tokens[i + 2] !== ')') onComputed();
      return;
    }
    const method = tokens[i] === DYNAMIC_IMPORT ? 'import' : 'require';
    const bindings = findAssignedBindings(tokens, i);
    imports.push({ specifier, method, bindings, end: i + 3, inTry: blocks.at(-1) === true });
  }

  for (let i = 0; i < tokens.length; i++) {
    const token = tokens[i] ?? '';
    const isMember = tokens[i - 1] === '.' || tokens[i - 1] === '?.';
    if (token === '{') blocks.push(tokens[i - 1] === 'try' || blocks.at(-1) === true);
    else if (token === '}') blocks.pop();
    else if (token === 'createRequire' && tokens[i + 1] === '(') {
      const end = findClosingParen(tokens, i + 1);
      if (!OWN_FILE.test(tokens.slice(i + 2, end).join(''))) onComputed();
      if (tokens[end + 1] === '(') recordCall(end);
      else for (const [local] of findAssignedBindings(tokens, isMember ? i - 2 : i)) loaders.add(local);
    } else if (isMember) {
      if (tokens[i + 1] === '(' && LOADER_METHODS.includes(`${tokens[i - 2]}.${token}`)) recordCall(i);
    } else if (token === 'import' || token === 'export') {
      const found = parseDeclaration(tokens, i);
      if (found) imports.push({ ...found, method: 'import', inTry: false });
    } else if (loaders.has(token)) recordCall(i);
  }
  return imports;
}
