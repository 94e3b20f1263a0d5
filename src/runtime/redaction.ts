/** What is left out of a record because it looks like a credential. The policy's own secrets are known exactly. */
import { Replacer } from '../broker/replacer.ts';
import { redactWith } from '../broker/secrets.ts';
import { parseExactly } from '../json.ts';
import { isMap } from '../skill/manifest-text.ts';

const NAMES =
  'pass(?:word|wd|phrase)|secret|token|(?:api|access|private|secret)[-_]?key|authorization|credentials?|cookie';
const MAY_HOLD_ONE = new RegExp(NAMES, 'i');
const KEY = new RegExp(`(?:${NAMES})$`, 'i');
/** `--token=x`, `?api_key=x`, `PASSWORD="x"` and `Authorization: Bearer x`. */
const IN_TEXT = new RegExp(`((?:${NAMES})(?:=["']?|"?: ?"|: ?(?:bearer|basic) ))([^\\s"'&]+)`, 'gi');
const MASK = '[redacted]';
/** A shorter value would be found in too much that is not it. */
const SHORTEST_FOLLOWED = 6;
const MOST_FOLLOWED = 32;

/** One for each record. It remembers the values that it has masked, and masks them wherever else they turn up. */
export class Masker {
  readonly #values = new Set<string>();

  /** As JSON. */
  write(value: unknown): string {
    const json = JSON.stringify(value);
    if (this.#values.size === 0 && !MAY_HOLD_ONE.test(json)) return json;
    const masked = this.#mask(parseExactly(json));
    if (this.#values.size === 0) return JSON.stringify(masked);
    return JSON.stringify(redactWith(new Replacer(Array.from(this.#values, (text) => [text, MASK] as const)), masked));
  }

  #hide(value: unknown): string {
    const isWorthIt = typeof value === 'string' && value.length >= SHORTEST_FOLLOWED && value.length < 4096;
    if (isWorthIt && this.#values.size < MOST_FOLLOWED) this.#values.add(value);
    return MASK;
  }

  #mask(value: unknown): unknown {
    if (typeof value === 'string') return value.replace(IN_TEXT, (_, name, text) => name + this.#hide(text));
    const followsFlag = (before: unknown) => typeof before === 'string' && before.startsWith('--') && KEY.test(before);
    if (Array.isArray(value))
      return value.map((item, index) => (followsFlag(value[index - 1]) ? this.#hide(item) : this.#mask(item)));
    if (!isMap(value) || JSON.isRawJSON(value)) return value;
    const isHidden = (key: string, item: unknown) => KEY.test(key) && item !== null && typeof item !== 'boolean';
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [key, isHidden(key, item) ? this.#hide(item) : this.#mask(item)]),
    );
  }
}
