/** What is left out of a record because it looks like a credential. The policy's own secrets are known exactly. */
import { isMap } from '../skill/manifest-parser.ts';

const NAMES =
  'pass(?:word|wd|phrase)|secret|token|(?:api|access|private|secret)[-_]?key|authorization|credentials?|cookie';
const KEY = new RegExp(`(?:${NAMES})$`, 'i');
/** Each has what stays, and then the value. */
const IN_TEXT = [
  `((?:${NAMES})["']? ?[=:] ?")((?:[^"\\\\\\n]|\\\\.){1,4096})`,
  `((?:${NAMES})["']? ?[=:] ?')([^'\\n]{1,4096})`,
  `((?:${NAMES})(?:=|: ?(?:bearer|basic) ))([^\\s"'&]+)`,
  '(cookie: )([^\\n"\']+)',
  '(://[^\\s/:@]{1,256}:)([^\\s/@]{1,256})(?=@)',
].map((source) => new RegExp(source, 'gi'));
const MAY_HOLD_ONE = new RegExp(`${NAMES}|@`, 'i');
const MASK = '[redacted]';
/** A shorter value would be found in too much that is not it. */
const SHORTEST_FOLLOWED = 6;
const MOST_FOLLOWED = 32;

/**
 * One for each call. It remembers the values that it has masked, and masks them wherever else they turn up. A skill can
 * choose those values, so it is given only what a skill or a caller has written, and never what the host has seen.
 */
export class Masker {
  readonly #values: Set<string>;
  #inherited: string[];

  /** `parent` is the masker of the call that makes this one. */
  constructor(parent?: Masker) {
    this.#inherited = parent ? parent.#inherited : [];
    this.#values = new Set(this.#inherited);
  }

  /**
   * Has nested calls mask the values that are known by now, under whatever key a skill passes them on. Call it before the
   * skill runs, or the skill could hide its arguments from the record of the one that it calls.
   */
  shareWithNestedCalls(): void {
    this.#inherited = [...this.#values];
  }

  /** False only where nothing in this JSON would be masked. */
  mayMask(json: string): boolean {
    return this.#values.size > 0 || MAY_HOLD_ONE.test(json);
  }

  text(text: string): string {
    const patterns = MAY_HOLD_ONE.test(text) ? IN_TEXT : [];
    return this.#follow(
      patterns.reduce((sofar, one) => sofar.replace(one, (_, name, value) => name + this.#hide(value)), text),
    );
  }

  /** Keys stay as they are. */
  value(value: unknown): unknown {
    const masked = this.#walk(value, (text) => this.text(text));
    // A value may have turned up before the key that names it.
    return this.#values.size > 0 ? this.#walk(masked, (text) => this.#follow(text)) : masked;
  }

  /** Only the query: where a request went must stay on record. */
  url(url: string): string {
    return url.replace(/(?<=\?).*/s, (query) => this.text(query));
  }

  #follow(text: string): string {
    const values = [...this.#values].filter((value) => text.includes(value));
    return values.length === 0 ? text : text.replace(new RegExp(values.map(RegExp.escape).join('|'), 'g'), MASK);
  }

  #hide(value: unknown): string {
    const isWorthIt = typeof value === 'string' && value.length >= SHORTEST_FOLLOWED && value.length < 1024;
    if (isWorthIt && !MASK.includes(value) && this.#values.size < MOST_FOLLOWED) this.#values.add(value);
    return MASK;
  }

  #walk(value: unknown, maskText: (text: string) => string): unknown {
    if (typeof value === 'string') return maskText(value);
    const visit = (item: unknown, isNamed: boolean) =>
      isNamed && item !== null && typeof item !== 'boolean' ? this.#hide(item) : this.#walk(item, maskText);
    const isFlag = (before: unknown) => typeof before === 'string' && before.startsWith('--') && KEY.test(before);
    if (Array.isArray(value)) return value.map((item, index) => visit(item, isFlag(value[index - 1])));
    if (!isMap(value) || JSON.isRawJSON(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, visit(item, KEY.test(key))]));
  }
}
