/** The variables of one function during data-flow analysis. Block scopes are not modelled. */
import { taintsOf, UNKNOWN, UNKNOWN_VALUE, type Value } from './value.ts';

export class Scope {
  readonly #outer?: Scope;
  readonly #values = new Map<string, Value>();
  readonly returned: Value[] = [];

  constructor(outer?: Scope) {
    this.#outer = outer;
  }

  get(name: string): Value | undefined {
    return this.#values.get(name) ?? this.#outer?.get(name);
  }

  /** The analysis takes every branch, so a variable keeps the taints of every value that it has held. */
  set(name: string, value: Value, declares: boolean): void {
    if (!declares && this.#outer && !this.#values.has(name)) {
      this.#outer.set(name, value, false);
      return;
    }
    const isTemporary = name.startsWith('#');
    const earlier = isTemporary ? '' : taintsOf((this.#values.get(name) ?? UNKNOWN_VALUE).text);
    const lost = [...earlier].filter((marker) => !value.text.includes(marker)).join('');
    // An unknown value carries its variable's name, so that a file that is written and then run can be recognized.
    const text = value.text === UNKNOWN && !isTemporary ? `${UNKNOWN}${name.replace('$', '')}` : value.text;
    this.#values.set(name, { ...value, label: undefined, text: `${text}${lost}` });
  }
}
