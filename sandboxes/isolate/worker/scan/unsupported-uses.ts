/** Finds plain uses of Node's exports and globals that the isolate lacks. What a file tests for, it can do without. */
import type { Import } from './imports.ts';

/** Names, by provided module and under `globalThis`. The build writes it. */
export type UnsupportedNames = Readonly<Record<string, readonly string[]>>;

const BEFORE_TEST = new Set(['typeof', '!']);
/** An assignment counts too, since it supplies what is missing. */
const AFTER_TEST = new Set(['&&', '||', '??', '?', '?.', '=', '==', '===', '!=', '!==']);
const BEFORE_USE = new Set(['new', 'extends', 'instanceof']);
/** Functions in Node and classes here, so a subclass cannot call them on itself. */
const ONLY_CLASSES = /^(zlib\.[A-Z]\w+|https?\.Agent)$/;

/** The token at `at` is `process`. UTC is the zone that a call has unless it is given another. */
const setsTimeZone = (tokens: string[], at: number) =>
  tokens[at + 4] === 'TZ' && /^\. env \. TZ (=|(\|\||\?\?) =) (?!.UTC.)/.test(tokens.slice(at + 1, at + 8).join(' '));

export function findUnsupportedUses(tokens: string[], imports: Import[], unsupported: UnsupportedNames): string[] {
  const isUnsupported = (module: string, name = '') => unsupported[module]?.includes(name) === true;
  const label = (module: string, name = '') => (module === 'globalThis' ? name : `${module}.${name}`);
  const globals = new Set(unsupported.globalThis);
  /** The local names of modules, and of single exports that are lacking. */
  const modules = new Map(Object.entries({ globalThis: 'globalThis', global: 'globalThis', process: 'process' }));
  const exports = new Map<string, string>();
  const used = new Set<string>();
  const tested = new Set<string>();

  function recordMention(name: string, first: number, last: number): void {
    const [before = '', after = ''] = [tokens[first - 1], tokens[last + 1]];
    const isCondition = after === ')' && (before === '&&' || (before === '(' && tokens[first - 2] === 'if'));
    (BEFORE_TEST.has(before) || AFTER_TEST.has(after) || isCondition ? tested : used).add(name);
  }

  /** The tokens from `first` to `last` stand for `module`. */
  function recordMemberAccess(module: string, first: number, last: number): void {
    const name = tokens[last + 2];
    if (tokens[first - 1] === 'in') tested.add(label(module, tokens[first - 2]?.slice(1, -1)));
    if (tokens[last + 1] !== '.' && tokens[last + 1] !== '?.') return;
    if (Object.hasOwn(unsupported, `${module}/${name}`)) recordMemberAccess(`${module}/${name}`, first, last + 2);
    else if (isUnsupported(module, name)) recordMention(label(module, name), first, last + 2);
    else if (/^(call|apply)$/.test(tokens[last + 4] ?? '') && ONLY_CLASSES.test(label(module, name)))
      used.add(`${label(module, name)}.${tokens[last + 4]}`);
    else if (module === 'process' && setsTimeZone(tokens, last)) used.add('a time zone set in process.env.TZ');
  }

  for (const { specifier, bindings, end } of imports) {
    const module = specifier.replace(/^node:/, '');
    if (!Object.hasOwn(unsupported, module)) continue;
    if (end !== undefined) recordMemberAccess(module, end - 3, end);
    for (const [local, name] of bindings) {
      if (name === 'default') modules.set(local, module);
      else if (Object.hasOwn(unsupported, `${module}/${name}`)) modules.set(local, `${module}/${name}`);
      else if (isUnsupported(module, name)) exports.set(local, label(module, name));
    }
  }

  /** The first mention of an imported name is its import. */
  const mentioned = new Set<string>();
  for (let at = 0; at < tokens.length; at++) {
    const [token = '', before = '', after] = [tokens[at], tokens[at - 1], tokens[at + 1]];
    if (before === '.' || before === '?.') continue;
    const [module, exported] = [modules.get(token), exports.get(token)];
    if (module) {
      // TypeScript that was turned into CommonJS passes a module through a helper.
      if (tokens[at - 2]?.startsWith('_interopRequire')) modules.set(tokens[at - 4] ?? '', module);
      recordMemberAccess(module, at, after === '.' && tokens[at + 2] === 'default' ? at + 2 : at);
    } else if (exported) {
      if (mentioned.has(token)) recordMention(exported, at, at);
      mentioned.add(token);
    } else if (globals.has(token) && after !== ':') {
      // Scopes are not followed. Any other mention may declare the name, and then it is the file's own.
      const isUse = BEFORE_USE.has(before) || (before !== 'function' && (after === '(' || after === '.'));
      (isUse && before !== 'typeof' ? used : tested).add(token);
    }
  }
  return [...used].filter((name) => !tested.has(name));
}
