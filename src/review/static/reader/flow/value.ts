/**
 * What is known of a value without running the program: its text, with a mark in place of each part that is not
 * known. A mark says where that part came from. Being a character, it stays with the text through concatenation, into
 * a file, and into a command line that is parsed in its turn.
 */

/** Noncharacters, which Unicode keeps for a program's internal use. */
export const UNKNOWN = '\ufdd0';
export const DOWNLOADED = '\ufdd1';
export const DECODED = '\ufdd2';
/** A socket, or what came from one. */
export const SOCKET = '\ufdd3';
/** A shell or another interpreter that is waiting for commands, or what it prints. */
export const INTERACTIVE = '\ufdd4';

const TAINT_MARKERS = [DOWNLOADED, DECODED, SOCKET, INTERACTIVE];
const ANY_MARKER = /[\ufdd0-\ufdd4]/g;
const MAX_TEXT_LENGTH = 16_384;

export interface Value {
  text: string;
  /** What it is called in the library that it comes from, such as `child_process.exec`. */
  path?: string;
  /** The keyword or the property that it was given as. */
  label?: string;
  items?: Value[];
  /** The file that it is a handle of. */
  file?: string;
  /** For a function of the program's own. */
  invoke?: (args: Value[]) => Value;
}

export const UNKNOWN_VALUE: Value = { text: UNKNOWN };

export const escapeMarkers = (text: string): string => text.replace(ANY_MARKER, '\ufffd');
export const stripMarkers = (text: string): string => text.replace(ANY_MARKER, '');
export const taintsOf = (text: string): string => TAINT_MARKERS.filter((marker) => text.includes(marker)).join('');

/** Bounded, since a few lines can double a string again and again. */
export const textValue = (text: string): Value => ({
  text: text.length > MAX_TEXT_LENGTH ? `${text.slice(0, MAX_TEXT_LENGTH)}${UNKNOWN}${taintsOf(text)}` : text,
});

export const joinValues = (values: Value[], separator: string): Value =>
  values.reduce(
    (all, { text }, index) => textValue(index === 0 ? text : `${all.text}${separator}${text}`),
    textValue(''),
  );

/** Something that was made from `values` in a way that is not followed. */
export const deriveValue = (values: Value[]): Value => ({
  text: taintsOf(values.map(({ text }) => taintsOf(text)).join('')) || UNKNOWN,
});

/** A loop's variable stands for all items at once, so each is a line of the text. */
export const listValue = (items: Value[]): Value =>
  items.length > 0 ? { ...joinValues(items, '\n'), items } : { ...UNKNOWN_VALUE, items };

/** One spelling for the many ways to reach a function. */
export const canonicalName = (path: string): string =>
  path
    .slice(-200)
    .replace(/^(node:|(globalThis|global|window|builtins|__builtins__|Bun)\.)/, '')
    .replace(/^fs(\/promises|\.promises|-extra)/, 'fs')
    .replace(/\.default$/, '');
