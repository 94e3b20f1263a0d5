/** The reads of environment variables in JavaScript and Python. */
import type { Notes } from '../notes.ts';
import type { Expression } from '../tree.ts';
import { NOTHING, type Value } from './value.ts';

const ENVIRONMENT = /^(process\.env|os\.environ)$/;
const GETTER = /^(os\.getenv|os\.environ\.(get|setdefault|pop)|Deno\.env\.get)$/;
const METHODS = /^(get|setdefault|pop|copy|items|keys|values|update|hasOwnProperty)$/;

export class EnvironmentReads {
  /** By place, because a function is followed more than once. */
  readonly #reads = new Map<Expression, { name: string; hasDefault: boolean }>();

  member(place: Expression, of: Value, key: string): Value | undefined {
    return ENVIRONMENT.test(of.path ?? '') && !METHODS.test(key) ? this.#read(place, key) : undefined;
  }

  call(place: Expression, path: string, [name, otherwise]: Value[]): Value | undefined {
    return GETTER.test(path) && name ? this.#read(place, name.text, otherwise) : undefined;
  }

  /** In `a || b || c`, all have a default if the last is one. */
  fallback(parts: Expression[], last: Value): void {
    const final = parts.at(-1);
    const isDefault = last.text !== '' && !/\b(exit|die|fail|throw\w*)\(\)$/.test(last.path ?? '');
    if (!final || !(this.#reads.get(final)?.hasDefault ?? isDefault)) return;
    for (const read of parts.flatMap((part) => this.#reads.get(part) ?? [])) read.hasDefault = true;
  }

  report(notes: Notes): void {
    for (const { name, hasDefault } of this.#reads.values()) notes.variable(name, hasDefault);
  }

  #read(place: Expression, name: string, otherwise?: Value): Value {
    this.#reads.set(place, { name, hasDefault: Boolean(otherwise?.text) });
    if (name === 'HOME' || name === 'USERPROFILE') return { text: '~' };
    return otherwise?.text ? { text: otherwise.text } : NOTHING;
  }
}
