/** YAML parsing for policies and manifests: exact numbers, helpful syntax errors, and a limit on alias expansion. */
import * as yaml from 'yaml';
import { survivesDouble } from './json.ts';

/** The `yaml` library searches the whole document for each alias, so their number must be limited. */
const MAX_ALIASES = 100;

/** Mistakes that come from pasting text from a web page or a chat. The parser's messages for them are misleading. */
const PASTE_MISTAKES: [pattern: RegExp, cause: string][] = [
  [/^\s*```/, 'This is a Markdown fence; remove it and the one that closes it'],
  [/^\s*\/[/*]/, 'A comment starts with #'],
  [/^[\s-]*\u00a0|:\u00a0/, 'This line has a no-break space where a plain one must be'],
  [/^[\s\w-]+：/, 'This line has a full-width colon where a plain one must be'],
];

/** Reports every problem in the document's `errors`, even the library's stack overflow on deep nesting. */
export function parseYaml(text: string, options: Parameters<typeof yaml.parseDocument>[1]): yaml.Document {
  try {
    return yaml.parseDocument(text, options);
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    const errors = [new yaml.YAMLParseError([0, 1], 'RESOURCE_EXHAUSTION', 'The YAML nests too deeply')];
    return Object.assign(new yaml.Document(), { errors });
  }
}

/** Turns each number that a double would change into a `RawNumber`, as `parseExactly` does. */
export function keepExactNumbers(root: yaml.Document | yaml.Node): void {
  yaml.visit(root, {
    Scalar(role, scalar) {
      const text = scalar.source?.replace(/^\+/, '') ?? '';
      const isJsonNumber = typeof scalar.value === 'number' && /^-?(0|[1-9]\d*)(\.\d+)?(e[-+]?\d+)?$/i.test(text);
      if (role !== 'key' && isJsonNumber && !survivesDouble(text)) scalar.value = JSON.rawJSON(text);
    },
  });
}

/** Returns the line number and cause of a syntax error. The line itself is never quoted, as it may hold a secret. */
export function describeYamlError(text: string, { pos, message }: yaml.YAMLError): { line: number; cause: string } {
  const line = text.slice(0, pos[0]).split('\n').length;
  const lineText = text.split('\n')[line - 1]?.slice(0, 200) ?? '';
  return { line, cause: PASTE_MISTAKES.find(([pattern]) => pattern.test(lineText))?.[1] ?? message };
}

/**
 * Returns the document's value. Throws if aliases would expand it past about `maxLength` characters. The library's own
 * guard misses an alias bomb that is made of empty lists.
 */
export function toBoundedValue(document: yaml.Document, maxLength: number): unknown {
  const sizes = new Map<string, number>();
  let aliases = 0;
  const sizeOf = (node: unknown): number => {
    if (yaml.isPair(node)) return sizeOf(node.key) + sizeOf(node.value);
    if (yaml.isAlias(node)) return ++aliases > MAX_ALIASES ? Number.POSITIVE_INFINITY : (sizes.get(node.source) ?? 0);
    const anchor = yaml.isNode(node) ? node.anchor : undefined;
    // An alias inside its own anchor would expand forever.
    if (anchor) sizes.set(anchor, Number.POSITIVE_INFINITY);
    const size = yaml.isCollection(node)
      ? node.items.reduce((sum: number, item) => sum + sizeOf(item), 1)
      : 1 + (yaml.isScalar(node) ? (node.source?.length ?? 0) : 0);
    // If a nested node reuses the anchor's name, count the larger of the two sizes.
    if (anchor) sizes.set(anchor, Math.max(size, ...[sizes.get(anchor) ?? 0].filter(Number.isFinite)));
    return size;
  };
  if (sizeOf(document.contents) > maxLength) throw new Error('its YAML aliases are too many, or expand too far');
  return document.toJS({ maxAliasCount: -1 });
}
