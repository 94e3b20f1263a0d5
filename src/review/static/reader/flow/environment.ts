/** Tracks which environment variables JavaScript and Python code reads, and whether each read has a default. */
import type { FileReport } from '../file-report.ts';
import type { Expression } from '../syntax-tree.ts';
import { UNKNOWN_VALUE, type Value } from './value.ts';

const ENVIRONMENT = /^(process\.env|os\.environ)$/;
const ENVIRONMENT_GETTER = /^(os\.getenv|os\.environ\.(get|setdefault|pop)|Deno\.env\.get)$/;
const MAP_METHODS = /^(get|setdefault|pop|copy|items|keys|values|update|hasOwnProperty)$/;

export class EnvironmentReads {
  /** Keyed by syntax node, because a function's body may be analyzed more than once. */
  readonly #reads = new Map<Expression, { name: string; hasDefault: boolean }>();

  onMember(node: Expression, object: Value, key: string): Value | undefined {
    return ENVIRONMENT.test(object.path ?? '') && !MAP_METHODS.test(key) ? this.#read(node, key) : undefined;
  }

  onCall(node: Expression, path: string, [name, defaultValue]: Value[]): Value | undefined {
    return ENVIRONMENT_GETTER.test(path) && name ? this.#read(node, name.text, defaultValue) : undefined;
  }

  /** In `a || b || c`, every variable has a default if the last operand is one (and not, say, a call to `exit`). */
  onFallback(parts: Expression[], last: Value): void {
    const final = parts.at(-1);
    const isDefault = last.text !== '' && !/\b(exit|die|fail|throw\w*)\(\)$/.test(last.path ?? '');
    if (!final || !(this.#reads.get(final)?.hasDefault ?? isDefault)) return;
    for (const read of parts.flatMap((part) => this.#reads.get(part) ?? [])) read.hasDefault = true;
  }

  addTo(report: FileReport): void {
    for (const { name, hasDefault } of this.#reads.values()) report.addVariable(name, hasDefault);
  }

  #read(node: Expression, name: string, defaultValue?: Value): Value {
    this.#reads.set(node, { name, hasDefault: Boolean(defaultValue?.text) });
    if (name === 'HOME' || name === 'USERPROFILE') return { text: '~' };
    return defaultValue?.text ? { text: defaultValue.text } : UNKNOWN_VALUE;
  }
}
