/** Implements `util.MIMEType` and `util.MIMEParams`. The worker does the parsing. */
import { callWorker } from '../core/api.ts';
import { TOKEN } from './fetch/token.ts';
import { codedError } from './support/errors.ts';

const QUOTABLE = /^[\t -~\x80-\xff]*$/;

function validatePart(part: string, rawValue: unknown, pattern = TOKEN): string {
  const text = `${rawValue}`;
  if (pattern.test(text)) return text;
  throw codedError(TypeError, 'ERR_INVALID_MIME_SYNTAX', `The MIME syntax for a ${part} in "${text}" is invalid`);
}

export class MIMEParams {
  readonly #values = new Map<string, string>();

  get(name: string): string | null {
    return this.#values.get(name) ?? null;
  }

  has(name: string): boolean {
    return this.#values.has(name);
  }

  set(name: unknown, value: unknown): void {
    this.#values.set(validatePart('parameter name', name), validatePart('parameter value', value, QUOTABLE));
  }

  delete(name: string): void {
    this.#values.delete(name);
  }

  keys() {
    return this.#values.keys();
  }

  values() {
    return this.#values.values();
  }

  entries() {
    return this.#values.entries();
  }

  [Symbol.iterator]() {
    return this.entries();
  }

  toString(): string {
    const quote = (value: string) => (TOKEN.test(value) ? value : `"${value.replace(/["\\]/g, '\\$&')}"`);
    return Array.from(this.#values, ([name, value]) => `${name}=${quote(value)}`).join(';');
  }

  toJSON(): string {
    return this.toString();
  }
}

export class MIMEType {
  #type: string;
  #subtype: string;
  readonly #params = new MIMEParams();

  constructor(text: unknown) {
    const { type, subtype, params } = callWorker('parseMime', `${text}`).value;
    this.#type = type;
    this.#subtype = subtype;
    for (const [name, value] of params) this.#params.set(name, value);
  }

  get type(): string {
    return this.#type;
  }

  set type(value: unknown) {
    this.#type = validatePart('type', value).toLowerCase();
  }

  get subtype(): string {
    return this.#subtype;
  }

  set subtype(value: unknown) {
    this.#subtype = validatePart('subtype', value).toLowerCase();
  }

  get essence(): string {
    return `${this.#type}/${this.#subtype}`;
  }

  get params(): MIMEParams {
    return this.#params;
  }

  toString(): string {
    return [this.essence, `${this.#params}`].filter(Boolean).join(';');
  }

  toJSON(): string {
    return this.toString();
  }
}
