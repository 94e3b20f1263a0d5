/**
 * The abstract values of the data-flow analysis.
 *
 * A value is its text, with a marker character in place of each part that is unknown. A taint marker also records where
 * that part came from, such as a download. Because a marker is a character, it follows the text through concatenation,
 * into a file, and into a command line that is parsed later.
 */
import type { Span } from '../file-report.ts';
import type { Language } from '../syntax-tree.ts';

/** These markers are Unicode noncharacters, which are reserved for a program's internal use. */
export const UNKNOWN = '\ufdd0';
export const DOWNLOADED = '\ufdd1';
export const DECODED = '\ufdd2';
/** A socket, or data that was read from one. */
export const SOCKET = '\ufdd3';
/** An interpreter (such as a shell) that is waiting for commands, or its output. */
export const INTERACTIVE = '\ufdd4';
/** Accompanies a secret that was encoded, as with base64. */
export const ENCODED = '\ufdd5';
/** Each secret has a marker of its own (see `secrets.ts`), from a range of private-use characters. */
export const SECRET_MARKERS = { first: 0xf600, count: 0x200, pattern: /[\uf600-\uf7ff]/g };

const TAINT_MARKER = /[\ufdd1-\ufdd5\uf600-\uf7ff]/g;
const ANY_MARKER = /[\ufdd0-\ufdd5\uf600-\uf7ff]/g;
/** An unknown value is followed by the name of the variable that holds it. */
const UNKNOWN_PART = /(?:\ufdd0\w*|[\ufdd1-\ufdd5\uf600-\uf7ff])+/g;
const MAX_TEXT_LENGTH = 16_384;
const MAX_ALTERNATIVES = 64;

export interface Value {
  text: string;
  /** The value's qualified name in its library, such as `child_process.exec`. */
  path?: string;
  /** Whether `path` starts with an imported module, and not with a variable. */
  isImported?: boolean;
  /** The keyword or property name under which the value was passed. */
  label?: string;
  /** The elements of a list, or the labelled entries of a dictionary. */
  items?: Value[];
  /** The value is one of these, as a loop variable is. */
  alternatives?: Value[];
  /** The attributes of a class, an instance or a module of the skill. All copies of the value share them. */
  members?: Map<string, Value>;
  /** For a file handle: the file's path. */
  file?: string;
  /** For a connection, a request or an HTTP client: the URL or the host that it leads to. */
  destination?: string;
  /** For a function or a class that the program defines: analyzes a call to it. */
  invoke?: (args: Value[], receiver?: Value) => Value;
}

export interface LibraryCall {
  language: Language;
  /** The function's canonical name, as far as it is known. */
  path: string;
  isImported?: boolean;
  method?: string;
  receiver?: Value;
  args: Value[];
  span: Span;
}

export const UNKNOWN_VALUE: Value = Object.freeze({ text: UNKNOWN });

export const escapeMarkers = (text: string): string => text.replace(ANY_MARKER, '\ufffd');
export const stripMarkers = (text: string): string => text.replace(ANY_MARKER, '');
export const taintsOf = (text: string): string => [...new Set(text.match(TAINT_MARKER))].join('');
/** Whether part of the text was downloaded, decoded or read from a socket, so that the source does not show it. */
export const hasHiddenContent = (text: string): boolean =>
  [DOWNLOADED, DECODED, SOCKET].some((marker) => text.includes(marker));

export const hasSecret = (text: string): boolean => text.search(SECRET_MARKERS.pattern) >= 0;
/** Writes `*` for each unknown part. */
export const toPattern = (text: string): string => text.replace(UNKNOWN_PART, '*');
export const encodeText = (text: string): string => (hasSecret(text) ? ENCODED : UNKNOWN) + taintsOf(text);

/** The length is capped, because a few lines of code can double a string many times. */
export const textValue = (text: string): Value => ({
  text: text.length > MAX_TEXT_LENGTH ? `${text.slice(0, MAX_TEXT_LENGTH)}${UNKNOWN}${taintsOf(text)}` : text,
});

export function joinValues(values: Value[], separator: string): Value {
  let joined = '';
  for (const [index, { text }] of values.entries())
    joined += joined.length > MAX_TEXT_LENGTH ? taintsOf(text) : (index === 0 ? '' : separator) + text;
  return textValue(joined);
}

/** An unknown value computed from `values`. It keeps their taints. */
export const deriveValue = (values: Value[]): Value => ({
  text: taintsOf(values.map(({ text }) => taintsOf(text)).join('')) || UNKNOWN,
});

/** Returns `text` with the taints of `other` that it lacks. */
export const addTaints = (text: string, other: string): string =>
  text + [...taintsOf(other)].filter((marker) => !text.includes(marker)).join('');

/** The text has one line for each item, so that a pattern can match any of them. */
export const listValue = (items: Value[]): Value =>
  items.length > 0 ? { ...joinValues(items, '\n'), items } : { ...UNKNOWN_VALUE, items };

/** A value that is any one of `values`. Empty ones, such as `None`, are left out. */
export function eitherValue(values: Value[]): Value {
  const all = [...new Set(values.flatMap((value) => value.alternatives ?? [value]))].filter(({ text }) => text !== '');
  if (all.length <= 1) return all[0] ?? values[0] ?? UNKNOWN_VALUE;
  const { text } = textValue([...new Set(all.map((value) => value.text))].join('\n'));
  const library = all.find(({ isImported }) => isImported);
  return { text, path: library?.path, alternatives: all.slice(0, MAX_ALTERNATIVES) };
}

/** The texts that a value may have. */
export const linesOf = (text: string): string[] => [...new Set(text.split('\n', MAX_ALTERNATIVES))];

/** Finds a keyword argument, or a property of an options object. */
export const findOption = (args: Value[], label: RegExp): Value | undefined =>
  args.flatMap((arg) => (arg.label ? [arg] : (arg.items ?? []))).find((arg) => label.test(arg.label ?? ''));

/** Normalizes the many ways to name a function: `node:fs/promises.readFile` becomes `fs.readFile`. */
export const canonicalName = (path: string): string =>
  path
    .slice(-200)
    .replace(/^(node:|(globalThis|global|window|builtins|__builtins__|Bun)\.)/, '')
    .replace(/^fs(\/promises|\.promises|-extra)/, 'fs')
    .replace(/\.default$/, '');
