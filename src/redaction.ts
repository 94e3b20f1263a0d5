/** Removes secret values from text, JSON values and byte streams. All redaction of secrets goes through `Redactor`. */

export type Replacement = readonly [value: string, replacement: string];

/** Redacts one stream of bytes. A value is found even if it is split across chunks. */
export interface RedactionStream {
  /** Returns the bytes that are safe to pass on, and buffers a tail that could be the start of a value. */
  push(chunk: Buffer): Buffer;
  /** Returns the buffered tail, at the end of the stream. */
  flush(): Buffer;
}

/** Searches one stream of bytes. */
export interface Scanner {
  /** Returns whether a value ends in this chunk. */
  push(chunk: Buffer): boolean;
  /** The number of bytes at the end of the stream that could be the start of a value, judged as with `hidesPrefixes`. */
  readonly pendingBytes: number;
}

/** Matching is done on "binary strings", which have one Latin-1 character for each byte, so any bytes can be searched. */
const toBinary = (text: string) => Buffer.from(text).toString('latin1');

/** From narrow to wide: the characters of a token, of a word, and of a line. Each pattern matches any other one. */
const DELIMITERS = [/[^\w%+./:=~-]/, /[^!-~]/, /\n/];

/** Replaces a set of known values. Where two values start at the same position, the longer one is replaced. */
export class Redactor {
  /** Keys and values are binary strings. */
  readonly #replacements = new Map<string, string>();
  #cachedPattern: RegExp | undefined;
  /** Those that no value contains. */
  #delimiters = DELIMITERS;
  #minLength = Number.POSITIVE_INFINITY;
  #maxLength = 0;

  constructor(replacements: Iterable<Replacement> = []) {
    for (const [value, replacement] of replacements) this.add(value, replacement);
  }

  get size(): number {
    return this.#replacements.size;
  }

  add(value: string, replacement: string): void {
    this.#set(toBinary(value), toBinary(replacement));
  }

  /** Adds the values that `other` has now. Values that `other` gains later are not added. */
  include(other: Redactor | undefined): this {
    for (const [value, replacement] of other ? other.#replacements : []) this.#set(value, replacement);
    return this;
  }

  /** Redacts a text, or every string, key and number in a JSON value. A redacted number becomes a string. */
  readonly redact = <Value>(value: Value): Value =>
    this.size === 0 || !this.#isIn(value) ? value : (this.#redactValue(value) as Value);

  redactBytes(bytes: Buffer): Buffer {
    if (this.size === 0) return bytes;
    const redacted = bytes.toString('latin1').replace(this.#pattern, (found) => this.#replacements.get(found) ?? '');
    return Buffer.from(redacted, 'latin1');
  }

  /**
   * With `keepsLength`, a value is overwritten with asterisks in place of its replacement.
   *
   * `hidesPrefixes` is for a reader who may also choose the input. If only a value's real start were buffered, that
   * reader could guess the value one byte at a time. So the last token is buffered, whatever it is.
   */
  createStream({ keepsLength = false, hidesPrefixes = false } = {}): RedactionStream {
    let buffered = '';
    const redactUpTo = (binary: string, safeEnd: number) => {
      let [output, position] = ['', 0];
      for (const { 0: found, index } of binary.matchAll(this.#pattern)) {
        if (index >= safeEnd) break;
        output +=
          binary.slice(position, index) + (keepsLength ? '*'.repeat(found.length) : this.#replacements.get(found));
        position = index + found.length;
      }
      buffered = binary.slice(Math.max(position, safeEnd));
      return Buffer.from(output + binary.slice(position, safeEnd), 'latin1');
    };
    const push = (chunk: Buffer) => {
      if (this.size === 0) return chunk;
      const binary = buffered + chunk.toString('latin1');
      return redactUpTo(binary, hidesPrefixes ? this.#findLastToken(binary) : this.#findSafeEnd(binary));
    };
    return { push, flush: () => redactUpTo(buffered, buffered.length) };
  }

  createScanner(): Scanner {
    let tail = '';
    return {
      push: (chunk) => {
        if (this.size === 0) return false;
        const binary = tail + chunk.toString('latin1');
        tail = binary.slice(this.#findLastToken(binary));
        return binary.search(this.#pattern) >= 0;
      },
      get pendingBytes() {
        return tail.length;
      },
    };
  }

  /** Whether `text` contains any of the values. */
  matches(text: string): boolean {
    return Buffer.byteLength(text) >= this.#minLength && toBinary(text).search(this.#pattern) >= 0;
  }

  async matchesStream(stream: AsyncIterable<Buffer>): Promise<boolean> {
    const scanner = this.createScanner();
    for await (const chunk of stream) if (scanner.push(chunk)) return true;
    return false;
  }

  #set(value: string, replacement: string): void {
    // An empty value would match at every position.
    if (value === '') return;
    if (!this.#replacements.has(value)) this.#cachedPattern = undefined;
    this.#replacements.set(value, replacement);
    this.#delimiters = this.#delimiters.filter((delimiter) => !delimiter.test(value));
    this.#minLength = Math.min(this.#minLength, value.length);
    this.#maxLength = Math.max(this.#maxLength, value.length);
  }

  get #pattern(): RegExp {
    const longestFirst = () => [...this.#replacements.keys()].sort((a, b) => b.length - a.length);
    this.#cachedPattern ??= new RegExp(longestFirst().map(RegExp.escape).join('|'), 'g');
    return this.#cachedPattern;
  }

  /** Returns the position from which the rest of `binary` could be the start of a value. */
  #findSafeEnd(binary: string): number {
    let safeEnd = Math.max(0, binary.length - this.#maxLength + 1);
    while (safeEnd < binary.length && !this.#isPrefixOfValue(binary.slice(safeEnd))) safeEnd++;
    return safeEnd;
  }

  /** Like `findSafeEnd`, but it depends only on the longest value's length and on the kinds of characters in the values. */
  #findLastToken(binary: string): number {
    const [delimiter] = this.#delimiters;
    const earliest = Math.max(0, binary.length - this.#maxLength + 1);
    let start = binary.length;
    while (start > earliest && !delimiter?.test(binary.charAt(start - 1))) start--;
    return start;
  }

  #isPrefixOfValue(tail: string): boolean {
    return this.#replacements.keys().some((value) => value.length > tail.length && value.startsWith(tail));
  }

  /** Searching a value takes a fraction of the time that copying it does, and most values hold no secret. */
  #isIn(value: unknown): boolean {
    if (typeof value === 'string' || typeof value === 'number') return this.matches(String(value));
    if (typeof value !== 'object' || value === null) return false;
    if (Array.isArray(value)) return value.some((item) => this.#isIn(item));
    return Object.keys(value).some((key) => this.matches(key) || this.#isIn(Object(value)[key]));
  }

  #redactValue(value: unknown): unknown {
    if (typeof value === 'string' || typeof value === 'number' || JSON.isRawJSON(value)) {
      const text = JSON.isRawJSON(value) ? value.rawJSON : String(value);
      return this.matches(text) ? this.redactBytes(Buffer.from(text)).toString() : value;
    }
    if (typeof value !== 'object' || value === null) return value;
    if (Array.isArray(value)) return value.map((item) => this.#redactValue(item));
    return Object.fromEntries(Object.entries(value).map((entry) => entry.map((part) => this.#redactValue(part))));
  }
}

/** Shortens each secret in `text` to its first four characters and `suffix`, so that a reader can still identify it. */
export function abbreviateSecrets(text: string, secrets: Iterable<string>, suffix: string): string {
  // A skill may contain thousands of secrets, and a pattern for all of them would take seconds to compile.
  const present = [...secrets].filter((secret) => text.includes(secret));
  return new Redactor(present.map((secret) => [secret, secret.slice(0, 4) + suffix])).redact(text);
}

const CREDENTIAL_NAMES =
  'pass(?:word|wd|phrase)|secret|token|(?:api|access|private|secret)[-_]?key|authorization|credentials?|cookie';
const CREDENTIAL_KEY = new RegExp(`(?:${CREDENTIAL_NAMES})$`, 'i');
/** In each pattern, the first group is the label, which is kept, and the second group is the credential. */
const CREDENTIALS_IN_TEXT = [
  `((?:${CREDENTIAL_NAMES})["']? ?[=:] ?")((?:[^"\\\\\\n]|\\\\.){1,4096})`,
  `((?:${CREDENTIAL_NAMES})["']? ?[=:] ?')([^'\\n]{1,4096})`,
  `((?:${CREDENTIAL_NAMES})(?:=|: ?(?:bearer|basic) ))([^\\s"'&]+)`,
  '(cookie: )([^\\n"\']+)',
  '(://[^\\s/:@]{1,256}:)([^\\s/@]{1,256})(?=@)',
].map((source) => new RegExp(source, 'gi'));
const CREDENTIAL_NAME = new RegExp(CREDENTIAL_NAMES, 'i');
const hasCredentialHint = (text: string) => CREDENTIAL_NAME.test(text) || (text.includes('@') && text.includes('://'));
const CREDENTIAL_MARKER = '[redacted]';
/** Which credentials are searched for elsewhere. A shorter one would match too much unrelated text. */
const TRACKED = { minLength: 6, maxLength: 1023, maxCount: 32 };

/** A fast check: false only if `redactCredentials` would change nothing in this JSON text. */
export const mayContainCredentials = (json: string, found: Redactor): boolean =>
  found.size > 0 || hasCredentialHint(json);

/**
 * Redacts what looks like a credential, such as `{"password": "x"}`, `--token x` or `api_key=x`, from a text or a JSON
 * value. Keys are kept. Each credential is added to `found`, and is then also redacted where it has no label.
 *
 * A skill can choose what `found` holds, by printing `token=example.com`. So pass only what a skill or a caller wrote,
 * and never what the host observed, such as the host name of a request.
 */
export function redactCredentials<Value>(value: Value, found: Redactor): Value {
  const replace = (item: unknown) => {
    const isTracked = typeof item === 'string' && item.length >= TRACKED.minLength && item.length <= TRACKED.maxLength;
    if (isTracked && !CREDENTIAL_MARKER.includes(item) && found.size < TRACKED.maxCount)
      found.add(item, CREDENTIAL_MARKER);
    return CREDENTIAL_MARKER;
  };
  const redactLabeled = (text: string) =>
    (hasCredentialHint(text) ? CREDENTIALS_IN_TEXT : []).reduce(
      (result, pattern) => result.replace(pattern, (_, label, credential) => label + replace(credential)),
      text,
    );
  const isFlag = (item: unknown) => typeof item === 'string' && item.startsWith('--') && CREDENTIAL_KEY.test(item);
  const walk = (item: unknown, redactText: (text: string) => string, isLabeled = false): unknown => {
    if (isLabeled && item !== null && typeof item !== 'boolean') return replace(item);
    if (typeof item === 'string') return redactText(item);
    if (typeof item !== 'object' || item === null || JSON.isRawJSON(item)) return item;
    if (Array.isArray(item)) return item.map((child, index) => walk(child, redactText, isFlag(item[index - 1])));
    const entries = Object.entries(item).map(([key, child]) => [
      key,
      walk(child, redactText, CREDENTIAL_KEY.test(key)),
    ]);
    return Object.fromEntries(entries);
  };
  const redacted = walk(value, (text) => found.redact(redactLabeled(text)));
  // A second pass, because a credential may appear before the key that labels it.
  return (found.size > 0 ? walk(redacted, found.redact) : redacted) as Value;
}
