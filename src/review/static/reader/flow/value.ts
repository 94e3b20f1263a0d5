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
export const CONNECTED = '\ufdd3';
/** A shell or another interpreter that is waiting for commands, or what it prints. */
export const INTERACTIVE = '\ufdd4';

const ORIGINS = [DOWNLOADED, DECODED, CONNECTED, INTERACTIVE];
const ANY_MARK = /[\ufdd0-\ufdd4]/g;
const LONGEST_TEXT = 16_384;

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

export const NOTHING: Value = { text: UNKNOWN };

export const withoutMarks = (text: string): string => text.replace(ANY_MARK, '\ufffd');
export const bare = (text: string): string => text.replace(ANY_MARK, '');
export const originsOf = (text: string): string => ORIGINS.filter((mark) => text.includes(mark)).join('');

/** Bounded, since a few lines can double a string again and again. */
export const known = (text: string): Value => ({
  text: text.length > LONGEST_TEXT ? `${text.slice(0, LONGEST_TEXT)}${UNKNOWN}${originsOf(text)}` : text,
});

export const joined = (values: Value[], separator: string): Value =>
  values.reduce((all, { text }, index) => known(index === 0 ? text : `${all.text}${separator}${text}`), known(''));

/** Something that was made from `values` in a way that is not followed. */
export const derived = (values: Value[]): Value => ({
  text: originsOf(values.map(({ text }) => originsOf(text)).join('')) || UNKNOWN,
});

/** A loop's variable stands for all items at once, so each is a line of the text. */
export const listOf = (items: Value[]): Value =>
  items.length > 0 ? { ...joined(items, '\n'), items } : { ...NOTHING, items };

/** One spelling for the many ways to reach a function. */
export const canonical = (path: string): string =>
  path
    .slice(-200)
    .replace(/^(node:|(globalThis|global|window|builtins|__builtins__|Bun)\.)/, '')
    .replace(/^fs(\/promises|\.promises|-extra)/, 'fs')
    .replace(/\.default$/, '');
