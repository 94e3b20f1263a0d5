/**
 * Lets ajv, which supports only doubles, validate numbers of any precision. Each number that a double cannot hold is
 * replaced by a unique placeholder double, so `type`, `enum`, `const` and `uniqueItems` work unchanged. The arithmetic
 * keywords are replaced by versions that look up the original digits.
 */
import type { Ajv, SchemaValidateFunction } from 'ajv';
import {
  type Decimal,
  isNegativeZero,
  isWholeFloat,
  parseKeepingFloats,
  parseWithNumberReader,
  toDecimal,
} from '../../../src/json.ts';

const signOf = ({ isNegative, digits }: Decimal) => (digits === '' ? 0 : isNegative ? -1 : 1);

function compareDecimals(a: Decimal, b: Decimal): number {
  if (signOf(a) !== signOf(b)) return signOf(a) - signOf(b);
  const byMagnitude = a.exponent + a.digits.length - (b.exponent + b.digits.length);
  return signOf(a) * (byMagnitude || Number(a.digits > b.digits) - Number(a.digits < b.digits));
}

function isMultiple(value: Decimal, divisor: Decimal): boolean {
  if (value.digits === '' || divisor.digits === '') return divisor.digits !== '';
  if (value.exponent < divisor.exponent) return false;
  // More zeros than the divisor has factors of 2 and 5 change nothing.
  const zeros = Math.min(value.exponent - divisor.exponent, 4 * divisor.digits.length);
  return BigInt(value.digits + '0'.repeat(zeros)) % BigInt(divisor.digits) === 0n;
}

/** Holds the exact numbers of one schema, and of the value that is being validated against it. */
export class ExactNumbers {
  /** Placeholders count up from here. It is random, so that no real number is mistaken for a placeholder. */
  readonly #base = 2 ** 51 + Math.floor(Math.random() * 2 ** 50);
  readonly #placeholders = new Map<string, number>();
  readonly #texts = new Map<number, string>();
  /** For each object or array in the value, the keys where the schema requires an integer. */
  readonly #integers = new Map<unknown, Set<string>>();
  #mayHaveFloats = false;
  #schemaPlaceholderCount = 0;
  #negativeZero: string | undefined;

  readSchema(json: string): ReturnType<typeof parseWithNumberReader> {
    const schema = this.read(json);
    this.#schemaPlaceholderCount = this.#placeholders.size;
    return schema;
  }

  read(json: string): ReturnType<typeof parseWithNumberReader> {
    this.#mayHaveFloats = /\d(\.0|(\.\d+)?e)/i.test(json);
    return parseWithNumberReader(json, (text) => {
      if (isNegativeZero(text)) {
        this.#negativeZero = text;
        return -0;
      }
      const { isNegative, digits, exponent } = toDecimal(text);
      const key = `${isNegative} ${digits} ${exponent}`;
      const placeholder =
        this.#placeholders.get(key) ?? (this.#base + this.#placeholders.size) * 2 ** (exponent < 0 ? -900 : 900);
      this.#placeholders.set(key, placeholder);
      this.#texts.set(placeholder, text);
      return placeholder;
    });
  }

  /** Returns JSON in which each placeholder is replaced by its original digits. */
  readonly write = (value: unknown): string => {
    if (this.#texts.size === 0 && this.#negativeZero === undefined) return JSON.stringify(value);
    return JSON.stringify(value, (_key, item) => (typeof item === 'number' ? JSON.rawJSON(this.#textOf(item)) : item));
  };

  /** Serializes `value`, parsed from `json`. `10.0` stays a float, unless the schema requires an integer. */
  writeInput(value: unknown, json: string): string {
    const restore = (current: unknown, original: unknown, parent: unknown, key: string): unknown => {
      if (JSON.isRawJSON(original))
        return isWholeFloat(original.rawJSON) && !this.#integers.get(parent)?.has(key) ? original : current;
      if (typeof original !== 'object' || original === null) return current;
      const fields = current as Record<string, unknown>;
      for (const [name, item] of Object.entries(original)) fields[name] = restore(fields[name], item, fields, name);
      return fields;
    };
    return this.write(this.#mayHaveFloats ? restore(value, parseKeepingFloats(json), undefined, '') : value);
  }

  /** One call's numbers must not outlive it. */
  clearValue(): void {
    for (const [key, placeholder] of [...this.#placeholders].slice(this.#schemaPlaceholderCount)) {
      this.#placeholders.delete(key);
      this.#texts.delete(placeholder);
    }
    this.#negativeZero = undefined;
    this.#integers.clear();
  }

  replaceKeywords(ajv: Ajv): void {
    const define = (keyword: string, requirement: string, isSatisfied: (value: number, limit: number) => boolean) => {
      const validate: SchemaValidateFunction = (limit: number, value: number) => {
        if (isSatisfied(value, limit)) return true;
        validate.errors = [{ keyword, params: {}, message: `must be ${requirement} ${this.#textOf(limit)}` }];
        return false;
      };
      ajv.removeKeyword(keyword).addKeyword({ keyword, type: 'number', schemaType: 'number', validate });
    };
    // ajv still validates `type` itself. This keyword only records where an integer is required.
    const validate: SchemaValidateFunction = (type, _value, _schema, place) => {
      const types = [type].flat();
      if (place && this.#mayHaveFloats && types.includes('integer') && !types.includes('number')) {
        const keys = this.#integers.get(place.parentData) ?? new Set<string>();
        this.#integers.set(place.parentData, keys.add(String(place.parentDataProperty ?? '')));
      }
      return true;
    };
    ajv.removeKeyword('type').addKeyword({ keyword: 'type', schemaType: ['string', 'array'], validate, errors: false });
    define('maximum', '<=', (value, limit) => this.#compare(value, limit) <= 0);
    define('minimum', '>=', (value, limit) => this.#compare(value, limit) >= 0);
    define('exclusiveMaximum', '<', (value, limit) => this.#compare(value, limit) < 0);
    define('exclusiveMinimum', '>', (value, limit) => this.#compare(value, limit) > 0);
    define('multipleOf', 'multiple of', (value, limit) => isMultiple(this.#decimalOf(value), this.#decimalOf(limit)));
  }

  #textOf(number: number): string {
    return this.#texts.get(number) ?? (Object.is(number, -0) ? (this.#negativeZero ?? '-0') : String(number));
  }

  #decimalOf(number: number): Decimal {
    return toDecimal(this.#textOf(number));
  }

  #compare(a: number, b: number): number {
    return this.#texts.has(a) || this.#texts.has(b) ? compareDecimals(this.#decimalOf(a), this.#decimalOf(b)) : a - b;
  }
}
