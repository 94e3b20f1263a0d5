/** What reading a policy and reading a manifest have in common. */
import {
  Document,
  isAlias,
  isCollection,
  isNode,
  isPair,
  isScalar,
  type Node,
  parseDocument,
  visit,
  type YAMLError,
  YAMLParseError,
} from 'yaml';
import { survivesDouble } from './json.ts';

/** The library searches the whole document for each. */
const MAX_ALIASES = 100;

/** What pasting from a page or a chat leaves behind. The parser reports each as something else. */
const PASTE_MISTAKES: [pattern: RegExp, cause: string][] = [
  [/^\s*```/, 'This is a Markdown fence; remove it and the one that closes it'],
  [/^\s*\/[/*]/, 'A comment starts with #'],
  [/^[\s-]*\u00a0|:\u00a0/, 'This line has a no-break space where a plain one must be'],
  [/^[\s\w-]+：/, 'This line has a full-width colon where a plain one must be'],
];

/** Every fault is among the document's `errors`. The library throws where deep nesting uses up its stack. */
export function parseYaml(text: string, options: Parameters<typeof parseDocument>[1]): Document {
  try {
    return parseDocument(text, options);
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    const errors = [new YAMLParseError([0, 1], 'RESOURCE_EXHAUSTION', 'The YAML nests too deeply')];
    return Object.assign(new Document(), { errors });
  }
}

/** Makes each number that a double would change a `RawNumber`, as `parseExactly` does. */
export function keepExactNumbers(root: Document | Node): void {
  visit(root, {
    Scalar(role, scalar) {
      const text = scalar.source?.replace(/^\+/, '') ?? '';
      const isJsonNumber = typeof scalar.value === 'number' && /^-?(0|[1-9]\d*)(\.\d+)?(e[-+]?\d+)?$/i.test(text);
      if (role !== 'key' && isJsonNumber && !survivesDouble(text)) scalar.value = JSON.rawJSON(text);
    },
  });
}

/** The line of a syntax error, and its cause. The line is never quoted, as it may hold a secret. */
export function describeYamlError(text: string, { pos, message }: YAMLError): { line: number; cause: string } {
  const line = text.slice(0, pos[0]).split('\n').length;
  const lineText = text.split('\n')[line - 1]?.slice(0, 200) ?? '';
  return { line, cause: PASTE_MISTAKES.find(([pattern]) => pattern.test(lineText))?.[1] ?? message };
}

/**
 * The document's value, unless its aliases would expand it past about `most` characters. The library's own guard
 * misses a bomb made of empty lists.
 */
export function toBoundedValue(document: Document, maxLength: number): unknown {
  const sizes = new Map<string, number>();
  let aliases = 0;
  const sizeOf = (node: unknown): number => {
    if (isPair(node)) return sizeOf(node.key) + sizeOf(node.value);
    if (isAlias(node)) return ++aliases > MAX_ALIASES ? Number.POSITIVE_INFINITY : (sizes.get(node.source) ?? 0);
    const anchor = isNode(node) ? node.anchor : undefined;
    // An alias inside its own anchor never ends.
    if (anchor) sizes.set(anchor, Number.POSITIVE_INFINITY);
    const size = isCollection(node)
      ? node.items.reduce((sum: number, item) => sum + sizeOf(item), 1)
      : 1 + (isScalar(node) ? (node.source?.length ?? 0) : 0);
    // If the name was given again further in, the larger of the two is safe to count.
    if (anchor) sizes.set(anchor, Math.max(size, ...[sizes.get(anchor) ?? 0].filter(Number.isFinite)));
    return size;
  };
  if (sizeOf(document.contents) > maxLength) throw new Error('its YAML aliases are too many, or expand too far');
  return document.toJS({ maxAliasCount: -1 });
}
