/**
 * Finds uses of Node's exports and globals that the isolate does not provide. A name that the file also tests for, as
 * with `typeof`, is not reported, because the file has a way to do without it.
 */
import { findDestructuredBindings, type Import } from './imports.ts';

/** The missing exports of each provided module, and the missing globals under `globalThis`. The build generates it. */
export type UnsupportedNames = Readonly<Record<string, readonly string[]>>;

const BEFORE_TEST = new Set(['typeof', '!']);
/** An assignment counts as a test, because it supplies a polyfill. */
const AFTER_TEST = new Set(['&&', '||', '??', '?', '?.', '=', '==', '===', '!=', '!==']);
const BEFORE_USE = new Set(['new', 'extends', 'instanceof']);
/** These are functions in Node but classes in the isolate, so a subclass cannot invoke them with `call` or `apply`. */
const ONLY_CLASSES = /^(zlib\.[A-Z]\w+|https?\.Agent)$/;

/** The token at `i` is `process`. Setting UTC is harmless, because that is the default zone. */
const setsTimeZone = (tokens: string[], i: number) =>
  tokens[i + 4] === 'TZ' && /^\. env \. TZ (=|(\|\||\?\?) =) (?!.UTC.)/.test(tokens.slice(i + 1, i + 8).join(' '));

/** Whether the token at `i` starts code such as `new Function('return import(name)')`. */
const evaluatesImport = (tokens: string[], i: number) =>
  (tokens[i] === 'Function' || tokens[i] === 'eval') &&
  tokens[i + 1] === '(' &&
  tokens.slice(i + 2, i + 8).some((token) => /\bimport\(/.test(token));

/**
 * Returns a label for each use, such as `fs.watch`. Indirect uses are followed only where `isOwnCode`, in the skill's own
 * files: packages hold much code that a skill never reaches, and a skill that runs here must not need real Node for it.
 */
export function findUnsupportedUses(
  tokens: string[],
  imports: Import[],
  unsupported: UnsupportedNames,
  isOwnCode: boolean,
): string[] {
  const isUnsupported = (module: string, name = '') =>
    unsupported[module]?.includes(name) || (isOwnCode && module === 'module' && name === 'prototype');
  const label = (module: string, name = '') => (module === 'globalThis' ? name : `${module}.${name}`);
  /** Maps a local variable to the module that it holds. */
  const modules = new Map(Object.entries({ globalThis: 'globalThis', global: 'globalThis', process: 'process' }));
  if (isOwnCode) modules.set('performance', 'perf_hooks');
  /** Maps a local variable to the label of the unsupported export that it holds. */
  const exports = new Map<string, string>();
  const used = new Set<string>();
  const tested = new Set<string>();

  function recordBindings(module: string, bindings: Import['bindings']): void {
    for (const [local, name] of bindings) {
      if (name === 'default') modules.set(local, module);
      else if (Object.hasOwn(unsupported, `${module}/${name}`)) modules.set(local, `${module}/${name}`);
      else if (isUnsupported(module, name)) exports.set(local, label(module, name));
    }
  }

  function recordMention(name: string, first: number, last: number): void {
    const [before = '', after = ''] = [tokens[first - 1], tokens[last + 1]];
    const isCondition = after === ')' && (before === '&&' || (before === '(' && tokens[first - 2] === 'if'));
    // In `typeof process.report.getReport()`, the operator applies to the result, and `process.report` is used.
    const isOperand = BEFORE_TEST.has(before) && after !== '.' && after !== '(';
    (isOperand || AFTER_TEST.has(after) || isCondition ? tested : used).add(name);
  }

  /** The tokens from `first` to `last` are an expression whose value is `module`. */
  function recordAccess(module: string, first: number, last: number): void {
    const name = tokens[last + 2];
    if (tokens[first - 1] === 'in') tested.add(label(module, tokens[first - 2]?.slice(1, -1)));
    if (tokens[last + 1] !== '.' && tokens[last + 1] !== '?.') {
      if (isOwnCode) recordBindings(module, findDestructuredBindings(tokens, first - 1));
    } else if (Object.hasOwn(unsupported, `${module}/${name}`)) recordAccess(`${module}/${name}`, first, last + 2);
    else if (isUnsupported(module, name)) recordMention(label(module, name), first, last + 2);
    else if (/^(call|apply)$/.test(tokens[last + 4] ?? '') && ONLY_CLASSES.test(label(module, name)))
      used.add(`${label(module, name)}.${tokens[last + 4]}`);
    else if (module === 'process' && setsTimeZone(tokens, last)) used.add('a time zone set in process.env.TZ');
  }

  for (const { specifier, bindings, end } of imports) {
    const module = specifier.replace(/^node:/, '');
    if (!Object.hasOwn(unsupported, module)) continue;
    recordBindings(module, bindings);
    if (end === undefined) continue;
    const start = end - 3;
    const isAwaitedInParens = tokens[start - 2] === '(' && tokens[start - 1] === 'await' && tokens[end + 1] === ')';
    if (isOwnCode && isAwaitedInParens) recordAccess(module, start - 2, end + 1);
    else recordAccess(module, start, end);
    // The TypeScript compiler writes `fs_1 = __importDefault(require('fs'))`.
    if (isOwnCode && /^__import(Default|Star)$/.test(tokens[start - 2] ?? ''))
      modules.set(tokens[start - 4] ?? '', module);
  }

  const isVariable = (i: number) => tokens[i - 1] !== '.' && tokens[i - 1] !== '?.';
  for (const [i, token] of tokens.entries()) {
    if (isOwnCode && evaluatesImport(tokens, i)) used.add('import() in generated code');
    const module = modules.get(token);
    if (!module || !isVariable(i)) continue;
    // Sucrase writes `_fs2 = _interopRequireDefault(_fs)`.
    if (tokens[i - 2]?.startsWith('_interopRequire')) modules.set(tokens[i - 4] ?? '', module);
    recordAccess(module, i, tokens[i + 1] === '.' && tokens[i + 2] === 'default' ? i + 2 : i);
  }

  const globals = new Set(unsupported.globalThis);
  /** The first mention of a variable is its declaration, and is not a use. */
  const declared = new Set<string>();
  for (const [i, token] of tokens.entries()) {
    if (!isVariable(i) || modules.has(token)) continue;
    const [exported, before = '', after] = [exports.get(token), tokens[i - 1], tokens[i + 1]];
    if (exported) {
      if (declared.has(token)) recordMention(exported, i, i);
      declared.add(token);
    } else if (globals.has(token) && after !== ':') {
      // Scopes are not tracked, so any other mention may declare the name, and then it is not Node's global.
      const isUse = BEFORE_USE.has(before) || (before !== 'function' && (after === '(' || after === '.'));
      (isUse && before !== 'typeof' ? used : tested).add(token);
    }
  }
  return [...used].filter((name) => !tested.has(name));
}
