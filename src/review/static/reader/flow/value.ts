/**
 * The abstract values of the data-flow analysis.
 *
 * A value is its text, with a marker character in place of each part that is unknown. A taint marker also records where
 * that part came from, such as a download. Because a marker is a character, it follows the text through concatenation,
 * into a file, and into a command line that is parsed later.
 */
import type { Span } from '../file-report.ts';
import type { Language } from '../syntax-tree.ts';

/** The markers are Unicode noncharacters, which are reserved for a program's internal use. */
export const UNKNOWN = '\ufdd0';
export const DOWNLOADED = '\ufdd1';
export const DECODED = '\ufdd2';
/** A socket, or data that was read from one. */
export const SOCKET = '\ufdd3';
/** An interpreter (such as a shell) that is waiting for commands, or its output. */
export const INTERACTIVE = '\ufdd4';

const TAINT_MARKERS = [DOWNLOADED, DECODED, SOCKET, INTERACTIVE];
const ANY_MARKER = /[\ufdd0-\ufdd4]/g;
const MAX_TEXT_LENGTH = 16_384;

export interface Value {
  text: string;
  /** The value's qualified name in its library, such as `child_process.exec`. */
  path?: string;
  /** The keyword or property name under which the value was passed. */
  label?: string;
  items?: Value[];
  /** For a file handle: the file's path. */
  file?: string;
  /** For a function that the program defines: analyzes a call to it. */
  invoke?: (args: Value[]) => Value;
}

export interface LibraryCall {
  language: Language;
  /** The function's canonical name, as far as it is known. */
  path: string;
  method?: string;
  receiver?: Value;
  args: Value[];
  span: Span;
}

export const UNKNOWN_VALUE: Value = { text: UNKNOWN };

export const escapeMarkers = (text: string): string => text.replace(ANY_MARKER, '\ufffd');
export const stripMarkers = (text: string): string => text.replace(ANY_MARKER, '');
export const taintsOf = (text: string): string => TAINT_MARKERS.filter((marker) => text.includes(marker)).join('');

/** The length is capped, because a few lines of code can double a string many times. */
export const textValue = (text: string): Value => ({
  text: text.length > MAX_TEXT_LENGTH ? `${text.slice(0, MAX_TEXT_LENGTH)}${UNKNOWN}${taintsOf(text)}` : text,
});

export const joinValues = (values: Value[], separator: string): Value =>
  values.reduce((all, { text }, index) => textValue(index === 0 ? text : all.text + separator + text), textValue(''));

/** An unknown value computed from `values`. It keeps their taints. */
export const deriveValue = (values: Value[]): Value => ({
  text: taintsOf(values.map(({ text }) => taintsOf(text)).join('')) || UNKNOWN,
});

/** A loop variable stands for all items at once, so the text has one line for each item. */
export const listValue = (items: Value[]): Value =>
  items.length > 0 ? { ...joinValues(items, '\n'), items } : { ...UNKNOWN_VALUE, items };

/** Normalizes the many ways to name a function: `node:fs/promises.readFile` becomes `fs.readFile`. */
export const canonicalName = (path: string): string =>
  path
    .slice(-200)
    .replace(/^(node:|(globalThis|global|window|builtins|__builtins__|Bun)\.)/, '')
    .replace(/^fs(\/promises|\.promises|-extra)/, 'fs')
    .replace(/\.default$/, '');
