/**
 * Parses a manifest's YAML by one rule: a value that YAML would reject, or would cut short in a field that holds prose,
 * is read as the text that was written. Each value is judged alone, so a mistake in one never changes another.
 */
import * as yaml from 'yaml';
import { HARD_LIMITS } from '../hard-limits.ts';
import { describeYamlError, parseYaml } from '../yaml.ts';
import type { Irregularity } from './irregularity.ts';

interface Block {
  lines: string[];
  firstLine: number;
  path: string[];
}

/** The library's check for duplicate keys takes quadratic time, so it is off and the last duplicate wins. */
const OPTIONS = { uniqueKeys: false, prettyErrors: false, stringKeys: true, merge: true, logLevel: 'error' } as const;
/** A value is parsed again at each level, so the levels are limited. */
const MAX_DEPTH = 8;

const PROSE_KEY = /^((short[-_]?)?description|argument[-_]?hint|compatibility|owner)$/i;
const PROSE_LIST_KEY = /^(when[-_]?to[-_]?use|triggers|do[-_]?not[-_]?use[-_]?when)$/i;
const isProseKey = (key = '') => PROSE_KEY.test(key) || PROSE_LIST_KEY.test(key);
/** In prose, `#` starts a comment only if it is set apart from the words on both sides. */
const PROSE_COMMENT = /(?:^|(?<=\s\s|\t|[.!?。] ))#(?:\s.*)?$/;

/** After a plain word, the colon may be full-width or lack its space. */
const KEY = /^ *(?:([A-Za-z][\w-]*)(?::(?!\/\/)|：)|(?!- )([^\s#[{].{0,200}?) ?:(?=\s|$))\s*(.*)$/s;
const ITEM = /^ *-(?: +|$)(.*)$/s;

export const normalizeKey = (key: string): string => key.toLowerCase().replaceAll('-', '_');
const indentOf = (line: string) => line.search(/[^ ]|$/);
const isContent = (line: string) => /^\s*[^\s#]/.test(line);
const joinLines = (lines: string[]) => lines.flatMap((line) => line.trim() || []).join(' ');

function parseKey(line: string): { key: string; value: string } | undefined {
  const [, word, other, value = ''] = KEY.exec(line) ?? [];
  const key = word ?? other;
  return key === undefined ? undefined : { key, value };
}

/** Parsing blocks the event loop in proportion to the number of tokens, so callers count them first. */
export const hasTooManyTokens = (text: string): boolean =>
  !new yaml.Lexer().lex(text).drop(HARD_LIMITS.manifestTokens).next().done;

/** By name, whether each anchor is on a map. */
type Anchors = Map<string, boolean>;

/** Finds the errors that the library would throw only on expanding the aliases. Without one, adds to `anchors`. */
function checkReferences(document: yaml.Document, anchors: Anchors): void {
  const own: Anchors = new Map();
  const fail = ({ range }: yaml.Node, cause: string) =>
    void document.errors.push(new yaml.YAMLParseError([range?.[0] ?? 0, 0], 'BAD_ALIAS', cause));
  const isMap = (node: unknown) =>
    yaml.isAlias(node) ? (own.get(node.source) ?? anchors.get(node.source)) : yaml.isMap(node);
  yaml.visit(document, {
    Value: (_, node) => void (node.anchor && own.set(node.anchor, yaml.isMap(node))),
    Alias: (_, node) => (isMap(node) === undefined ? fail(node, 'An alias has no anchor') : undefined),
    Pair(_, { key, value }) {
      const isMerge = yaml.isScalar(key) && key.type === 'PLAIN' && key.source === '<<';
      if (isMerge && !(yaml.isSeq(value) ? value.items : [value]).every(isMap)) fail(key, 'Only maps can be merged');
    },
  });
  if (document.errors.length === 0) for (const [name, isOnMap] of own) anchors.set(name, isOnMap);
}

function parse(text: string, anchors: Anchors = new Map()): yaml.Document {
  // The parser creates an Error for each syntax error, and most of that cost is capturing the stack trace.
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  try {
    const document = parseYaml(text, OPTIONS);
    if (document.errors.length === 0 && /[&*]|<</.test(text)) checkReferences(document, anchors);
    return document;
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}

export const isValidYaml = (text: string): boolean =>
  text.length <= HARD_LIMITS.manifestBytes && !hasTooManyTokens(text) && parse(text).errors.length === 0;

/** Splits a map into its keys, or a list into its items, by indentation alone. Each part gets the first's indentation. */
function splitEntries({ lines, firstLine, path }: Block): Block[] {
  const first = lines.find(isContent) ?? '';
  const [indent, isList] = [indentOf(first), path.length > 0 && ITEM.test(first)];
  const entries: Block[] = [];
  let [shift, isComplete] = [0, false];
  for (const [index, line] of lines.entries()) {
    const pair = isList ? undefined : parseKey(line);
    const isMisaligned = isComplete && /^ *[\w-]+:(\s|$)/.test(line);
    const startsEntry = (isList ? ITEM.test(line) : pair) && (indentOf(line) <= indent || isMisaligned);
    if (startsEntry || entries.length === 0) entries.push({ lines: [], firstLine: firstLine + index, path });
    if (startsEntry) {
      shift = indent - indentOf(line);
      isComplete = pair !== undefined && !isProseKey(pair.key) && /^[^|>[{"'&!#]/.test(pair.value);
    }
    entries.at(-1)?.lines.push(line.replace(/^ */, (spaces) => ' '.repeat(Math.max(0, spaces.length + shift))));
  }
  return entries;
}

/** Rewrites the invalid values of a document as quoted text. Every line keeps its number. */
class Quoter {
  irregularities: Irregularity[] = [];
  readonly #anchors: Anchors = new Map();

  rewrite(block: Block): string[] {
    return splitEntries(block).flatMap((entry) => this.#rewriteEntry(entry));
  }

  #findError(lines: string[]): { line: number; cause: string } | undefined {
    const text = lines.join('\n');
    const [error] = parse(text, this.#anchors).errors;
    return error && describeYamlError(text, error);
  }

  #skip({ lines, firstLine, path }: Block): string[] {
    const [index, source] = [lines.findIndex(isContent), lines.join('\n')];
    const notAKey = new yaml.YAMLParseError(
      [source.search(/^[ \t]*[^\s#]/m), 0],
      'BAD_INDENT',
      'It must be a map of keys and values',
    );
    if (index >= 0)
      this.irregularities.push({
        kind: 'stray',
        path,
        source,
        ...describeYamlError(source, notAKey),
        line: firstLine + index,
      });
    return lines.map(() => '');
  }

  #rewriteEntry(entry: Block): string[] {
    const { firstLine, path } = entry;
    const [written = '', ...below] = entry.lines;
    const indent = ' '.repeat(indentOf(written));
    const item = path.length > 0 ? ITEM.exec(written) : null;
    const pair = item ? undefined : parseKey(written);
    if (!pair && !item) return this.#skip(entry);
    const value = pair?.value ?? item?.[1] ?? '';
    const head = indent + (pair ? `${pair.key}:` : '-');
    const lines = [`${head} ${value}`, ...below];
    const error = this.#findError(lines);
    if (!error) return lines;

    const keys = [...path, pair?.key ?? '-'];
    const isProse = pair ? isProseKey(pair.key) : isProseKey(path.at(-1));
    const isOutside = (line: string) => indentOf(line) <= indent.length && !line.startsWith('\t') && !ITEM.test(line);
    const end = isProse ? -1 : lines.findIndex((line, index) => index > 0 && isContent(line) && isOutside(line));
    if (end > 0 && !this.#findError(lines.slice(0, end)))
      return [...lines.slice(0, end), ...this.#skip({ lines: lines.slice(end), firstLine: firstLine + end, path })];

    const children = below.map((line) => line.replace(/^\s+/, (spaces) => spaces.replaceAll('\t', '    ')));
    const firstChild = children.find(isContent) ?? '';
    const hasChildren = !isContent(value) && (ITEM.test(firstChild) || parseKey(firstChild) !== undefined);
    const isText = item
      ? isProse
      : isProse &&
        (path.length === 0 || !hasChildren) &&
        !(PROSE_LIST_KEY.test(pair?.key ?? '') && ITEM.test(firstChild));
    const count = this.irregularities.length;
    let nested: string[] | undefined;
    if (/^[|>][-+]?\s*$/.test(value)) nested = [`${head} ${value}`, ...children];
    else if (/^["'[{]/.test(value)) nested = [`${head} ${value}`, ...children.map((line) => `${indent} ${line}`)];
    else if (isText || keys.length > MAX_DEPTH) nested = undefined;
    else if (hasChildren) nested = [head, ...this.rewrite({ lines: children, firstLine: firstLine + 1, path: keys })];
    else if (item && parseKey(value)) {
      const inner = [written.replace('-', ' '), ...children];
      const [first = '', ...others] = this.rewrite({ lines: inner, firstLine, path: keys });
      nested = [head + first.slice(head.length), ...others];
    }
    if (nested && !this.#findError(nested)) return nested;

    this.irregularities.length = count;
    const isCollection = hasChildren || /^[[{]/.test(value || firstChild.trim());
    const line = firstLine + error.line - 1;
    this.irregularities.push({ kind: 'text', path: keys, source: lines.join('\n'), ...error, line, isCollection });
    const words = below.filter((each) => isContent(each) || !isOutside(each));
    return [
      // In quotes, `<<` is an ordinary key.
      `${pair?.key === '<<' ? `${indent}"<<":` : head} ${JSON.stringify(joinLines([value.replace(/^[|>][-+]?\s*$/, ''), ...words]))}`,
      ...below.map(() => ''),
    ];
  }
}

/** Returns the text from `start` to the end of the lines that belong to the key or dash at `owner`, without comments. */
function readProse(text: string, start: number, owner: number): string {
  const column = owner - text.lastIndexOf('\n', owner - 1) - 1;
  // A list may have the same indentation as its key.
  const indent = ` {${column}}${text[owner] === '-' ? ' ' : '(?: |- )'}`;
  const rest = new RegExp(String.raw`[^\n]*(?:\n(?:${indent}[^\n]*|[ \t]*(?=\n)))*`, 'y');
  rest.lastIndex = start;
  const lines = (rest.exec(text)?.[0] ?? '').split('\n');
  return joinLines(lines.map((line) => line.trim().replace(PROSE_COMMENT, '')));
}

/** Restores the prose that YAML takes for a comment, a tag, an anchor, a number or a collection. */
function restoreProse(document: yaml.Document, text: string): void {
  const restore = (node: unknown, start: number, owner: number, mayBeCollection: boolean) => {
    const isUsedAnchor = yaml.isNode(node) && node.anchor && text.includes(`*${node.anchor}`);
    const isPlain = yaml.isScalar(node) ? node.type === 'PLAIN' : yaml.isCollection(node) && !mayBeCollection;
    const written = isPlain && !isUsedAnchor ? readProse(text, start, owner) : '';
    if (!written || /^(~|null|!!.*|\[\]|\{\})$/is.test(written)) return node;
    // YAML's own reading keeps the breaks between paragraphs.
    const isWhole =
      yaml.isScalar(node) && typeof node.value === 'string' && joinLines(node.value.split('\n')) === written;
    return isWhole ? node : new yaml.Scalar(written);
  };
  yaml.visit(document, {
    Map(_, map, ancestors) {
      for (const pair of map.flow ? [] : map.items) {
        const { key, value } = pair;
        if (!yaml.isScalar(key) || !key.range || !isProseKey(String(key.value))) continue;
        const isList = PROSE_LIST_KEY.test(String(key.value)) && yaml.isSeq(value);
        // Below the top level, a map may well be named `description`, as a parameter is.
        if (!isList)
          pair.value = restore(value, text.indexOf(':', key.range[1]) + 1, key.range[0], ancestors.length > 1);
        else if (!value.flow)
          value.items = value.items.map((item) => {
            const start = (yaml.isNode(item) && item.range?.[0]) || 0;
            const lineStart = text.lastIndexOf('\n', start - 1) + 1;
            const dash = text.slice(lineStart, start).search(/(?<=^ *)-/);
            return dash < 0 ? item : restore(item, lineStart + dash + 1, lineStart + dash, false);
          });
      }
    },
  });
}

/** The top level and `metadata` are read without regard to a key's letter case and separators. */
function findDuplicateKeys(document: yaml.Document, text: string): Irregularity[] {
  const found: Irregularity[] = [];
  const toSource = ({ key, value }: yaml.Pair) => {
    const [start = 0, end = start] = [yaml.isNode(key) ? key.range?.[0] : 0, yaml.isNode(value) ? value.range?.[1] : 0];
    return { start, source: text.slice(start, end).trim() };
  };
  yaml.visit(document, {
    Map(_, { items }, ancestors) {
      const path = ancestors.filter(yaml.isPair).map(({ key }) => String(key));
      const fold = /^(metadata)?$/i.test(path.join()) ? normalizeKey : String;
      for (const [key, pairs] of Map.groupBy(items, ({ key }) => fold(String(key)))) {
        const [last, ...earlier] = pairs.map(toSource).reverse();
        for (const { start, source } of key === '<<' ? [] : earlier.filter((each) => each.source !== last?.source)) {
          let line = 1;
          for (let at = text.indexOf('\n'); at >= 0 && at < start; at = text.indexOf('\n', at + 1)) line++;
          found.push({ kind: 'duplicate', line, path: [...path, key], source, cause: 'The key is set again below' });
        }
      }
    },
  });
  return found;
}

/** `text` is the YAML that the document's positions refer to. The document has errors only if quoting did not help. */
export function parseLeniently(written: string): {
  document: yaml.Document;
  text: string;
  irregularities: Irregularity[];
} {
  const quoter = new Quoter();
  let [text, document] = [written, parse(written)];
  const isText = yaml.isScalar(document.contents) && document.contents.value !== null;
  if (document.errors.length > 0 || isText || yaml.isSeq(document.contents)) {
    text = quoter.rewrite({ lines: written.split('\n'), firstLine: 1, path: [] }).join('\n');
    document = parse(text);
  }
  if (document.errors.length > 0) return { document, text, irregularities: [] };
  const duplicates = findDuplicateKeys(document, text);
  restoreProse(document, text);
  return { document, text, irregularities: [...quoter.irregularities, ...duplicates] };
}
