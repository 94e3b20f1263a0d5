/**
 * The only JSON parser of the host and the sandboxes.
 *
 * `JSON.parse` is not safe for untrusted text. In Node 24 to 26, it can replace a key that contains an escape, such as
 * "\t", with a key from a text that it parsed earlier. It also rounds numbers, and keeps only the last of repeated
 * keys. So this file always uses it to check syntax, but uses its result only if none of those problems can have
 * occurred.
 */

declare global {
  interface JSON {
    rawJSON(text: string): RawNumber;
    isRawJSON(value: unknown): value is RawNumber;
  }
}

/** A number that a double would change, as `JSON.rawJSON` represents it. `JSON.stringify` writes its digits. */
export interface RawNumber {
  readonly rawJSON: string;
}

export type JsonPath = (string | number)[];
/** Returns the value to use for a number that a double would change. `path` is valid only during the call. */
export type NumberReader = (digits: string, path: Readonly<JsonPath>) => unknown;
type Parsed = ReturnType<typeof JSON.parse>;

// Captured at load time, before a skill that runs in the same realm can replace them.
const { parse: nativeParse, stringify, rawJSON, isRawJSON } = JSON;

/** Formats a field's path as a program would write it, such as `rows[2].id`. */
export function formatFieldName(root: string, path: Readonly<JsonPath>): string {
  const steps = path.map((key) => {
    if (typeof key === 'number') return `[${key}]`;
    return /^[A-Za-z_$][\w$]{0,63}$/.test(key) ? `.${key}` : `[${stringify(key.slice(0, 64))}]`;
  });
  return `${root}${steps.join('')}`.replace(/^\./, '').slice(0, 500);
}

/** The JSON is well-formed, but repeats a key, so one value would be lost. */
export class DuplicateKeyError extends SyntaxError {
  constructor(path: Readonly<JsonPath>) {
    super(`The key ${formatFieldName('', path)} appears twice.`);
  }
}

/** The number `digits` × 10^`exponent`. The digits have no zero at either end, so `1.50` and `15e-1` are alike. */
export interface Decimal {
  isNegative: boolean;
  digits: string;
  exponent: number;
}

export function toDecimal(text: string): Decimal {
  const [, sign, whole = '', fraction = '', power = 0] = /^(-?)(\d+)\.?(\d*)(?:e(.+))?$/i.exec(text) ?? [];
  const all = whole + fraction;
  let end = all.length;
  while (all[end - 1] === '0') end--;
  const digits = all.slice(0, end).replace(/^0+/, '');
  return { isNegative: sign === '-', digits, exponent: digits ? whole.length - end + Number(power) : 0 };
}

export const isSameNumber = (a: string, b: string): boolean => stringify(toDecimal(a)) === stringify(toDecimal(b));
export const isNegativeZero = (text: string): boolean => /^-0(\.0+)?(e.*)?$/i.test(text);

/** Whether the number is the same after being read as a double and written again. An integer must remain one. */
export function survivesDouble(text: string): boolean {
  const number = Number(text);
  const printed = String(number);
  return printed === text || (Number.isFinite(number) && /[.e]/i.test(text) && isSameNumber(printed, text));
}

/** True for `10.0` or `1e2`. A double would be written back as an integer, which is a different type in Python. */
export const isWholeFloat = (text: string): boolean =>
  /[.e]/i.test(text) && !/[.e]/.test(String(Number(text))) && survivesDouble(text);

/** Whether a number is to be read as a double, and not by a `NumberReader`. */
type PlainNumberTest = (digits: string) => boolean;

const [QUOTE, BACKSLASH, COLON, MINUS, POINT, LOWER_E, UPPER_E] = [34, 92, 58, 45, 46, 101, 69];
const isDigit = (code: number) => code >= 48 && code <= 57;

/** Returns the index after the string that opens at `start`, or the text's length if the string does not end. */
export function findStringEnd(text: string, start: number): number {
  for (let quote = text.indexOf('"', start + 1); quote >= 0; quote = text.indexOf('"', quote + 1)) {
    let before = quote - 1;
    while (text.charCodeAt(before) === BACKSLASH) before--;
    if ((quote - before) % 2 === 1) return quote + 1;
  }
  return text.length;
}

const NUMBER = /[-+.\de]+/iy;
/** This and the following helpers need well-formed JSON. */
function findNumberEnd(text: string, start: number): number {
  NUMBER.lastIndex = start;
  NUMBER.test(text);
  return NUMBER.lastIndex;
}

/** Counts the keys in the text. Returns undefined if a key has an escape, or if `isPlain` rejects a number. */
function countPlainKeys(text: string, isPlain?: PlainNumberTest): number | undefined {
  let [keys, backslash] = [0, text.indexOf('\\')];
  let hasEscape = false;
  for (let pos = 0; pos < text.length; ) {
    const code = text.charCodeAt(pos);
    if (code === QUOTE) {
      pos = findStringEnd(text, pos);
      hasEscape = backslash >= 0 && backslash < pos;
      if (hasEscape) backslash = text.indexOf('\\', pos);
    } else if (isPlain && (code === MINUS || isDigit(code))) {
      const start = pos;
      let next = text.charCodeAt(++pos);
      let hasPoint = false;
      for (; isDigit(next) || next === POINT; next = text.charCodeAt(++pos)) hasPoint ||= next === POINT;
      // Up to 15 digits without an exponent always fit a double, except for negative zero and endings such as `.0`.
      const isShort = pos - start <= 15 && next !== LOWER_E && next !== UPPER_E;
      if (isShort && !(code === MINUS && text[start + 1] === '0') && !(hasPoint && text[pos - 1] === '0')) continue;
      pos = findNumberEnd(text, start);
      if (!isPlain(text.slice(start, pos))) return undefined;
    } else {
      if (code === COLON && hasEscape) return undefined;
      if (code === COLON) keys++;
      pos++;
    }
  }
  return keys;
}

function countKeys(value: unknown): number {
  let keys = 0;
  for (const pending = [value]; pending.length > 0; ) {
    const next = pending.pop();
    if (typeof next !== 'object' || next === null) continue;
    const items: unknown[] = Array.isArray(next) ? next : Object.values(next);
    if (items !== next) keys += items.length;
    for (const item of items) if (typeof item === 'object') pending.push(item);
  }
  return keys;
}

/** The slow path: builds the value token by token, without recursion. With `readNumber`, a repeated key is an error. */
function buildValue(text: string, readNumber?: NumberReader, isPlain: PlainNumberTest = survivesDouble): unknown {
  const root: unknown[] = [];
  const parents: object[] = [];
  const path: JsonPath = [];
  let [parent, expectsKey]: [object, boolean] = [root, false];
  const add = (value: unknown) => {
    if (Array.isArray(parent)) return void parent.push(value);
    const key = path.at(-1) as string;
    if (!(key in parent)) (parent as Record<string, unknown>)[key] = value;
    else if (readNumber && Object.hasOwn(parent, key)) throw new DuplicateKeyError(path);
    // An assignment to `__proto__` would set the prototype.
    else Object.defineProperty(parent, key, { value, enumerable: true, writable: true, configurable: true });
  };
  for (let pos = 0; pos < text.length; ) {
    const start = pos++;
    const character = text[start];
    if (character === '"') {
      pos = findStringEnd(text, start);
      const string: string = nativeParse(text.slice(start, pos));
      if (expectsKey) path[path.length - 1] = string;
      else add(string);
      expectsKey = false;
    } else if (character === '{' || character === '[') {
      expectsKey = character === '{';
      const child = expectsKey ? {} : [];
      add(child);
      parents.push(parent);
      path.push(0);
      parent = child;
    } else if (character === '}' || character === ']') {
      parent = parents.pop() as object;
      path.pop();
      expectsKey = false;
    } else if (character === ',') {
      if (Array.isArray(parent)) path[path.length - 1] = parent.length;
      else expectsKey = true;
    } else if (character === 't' || character === 'f' || character === 'n') {
      add(character === 'n' ? null : character === 't');
      pos += character === 'f' ? 4 : 3;
    } else if (character === '-' || isDigit(text.charCodeAt(start))) {
      pos = findNumberEnd(text, start);
      const digits = text.slice(start, pos);
      add(!readNumber || isPlain(digits) ? Number(digits) : readNumber(digits, path));
    }
  }
  return root[0];
}

/** Parses as `JSON.parse` should, with numbers as doubles. Use it for text with no caller's or skill's value. */
export function parseJson(text: string): Parsed {
  const value = nativeParse(text);
  return text.includes('\\') && countPlainKeys(text) === undefined ? buildValue(text) : value;
}

/** Parses without loss: `readNumber` handles each number that a double would change, and a repeated key is an error. */
export function parseWithNumberReader(
  text: string,
  readNumber: NumberReader,
  isPlain: PlainNumberTest = survivesDouble,
): Parsed {
  const value = nativeParse(text);
  const keys = countPlainKeys(text, isPlain);
  return keys === 0 || (keys !== undefined && keys === countKeys(value))
    ? value
    : buildValue(text, readNumber, isPlain);
}

/** Parses text that holds an input or a result. A number that a double would change becomes a `RawNumber`. */
export const parseExactly = (text: string): Parsed => parseWithNumberReader(text, (digits) => rawJSON(digits));

/**
 * Like `parseExactly`, but a whole float such as `10.0` also becomes a `RawNumber`. Use it for a value in transit
 * between a caller and a skill. If the text also has a protocol's own fields, `isValue` tells which paths belong to the
 * value.
 */
export function parseKeepingFloats(text: string, isValue = (_path: Readonly<JsonPath>) => true): Parsed {
  return parseWithNumberReader(
    text,
    (digits, path) => (isValue(path) || !isWholeFloat(digits) ? rawJSON(digits) : Number(digits)),
    (digits) => survivesDouble(digits) && !isWholeFloat(digits),
  );
}

/** A function's input has a number that its language cannot hold. */
export class InexactInputError extends RangeError {}

/** Parses the argument of a JavaScript function. Throws `InexactInputError` for a number that a double would change. */
export function parseFunctionInput(text: string): unknown {
  return parseWithNumberReader(text, (digits, path) => {
    if (isNegativeZero(digits)) return -0;
    const field = formatFieldName('input', path);
    throw new InexactInputError(`${field} is ${digits.slice(0, 80)}, which a JavaScript number cannot hold exactly.`);
  });
}

/** Turns the `RawNumber`s that only preserve a spelling, such as -0 and `10.0`, back into doubles. Modifies `value`. */
export function restoreDoubles<Value>(value: Value): Value {
  if (typeof value !== 'object' || value === null) return value;
  if (isRawJSON(value))
    return isNegativeZero(value.rawJSON) || isWholeFloat(value.rawJSON) ? (Number(value.rawJSON) as Value) : value;
  for (const key of Array.isArray(value) ? value.keys() : Object.keys(value)) {
    const item = value[key as keyof Value];
    if (typeof item !== 'object') continue;
    const restored = restoreDoubles(item);
    if (restored !== item) Object(value)[key] = restored;
  }
  return value;
}

/** Throws on invalid UTF-8, where `toString` would insert replacement characters. Drops a byte order mark. */
export const decodeUtf8 = (bytes: Uint8Array): string => new TextDecoder('utf-8', { fatal: true }).decode(bytes);
