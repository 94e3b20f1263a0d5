/** The variables of one function during data-flow analysis. Block scopes are not modelled. */
import { addTaints, UNKNOWN, type Value } from './value.ts';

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

  entries(): Iterable<[string, Value]> {
    return this.#values;
  }

  /** The analysis takes every branch, so a variable keeps the taints of every value that it has held. */
  set(name: string, value: Value, declares: boolean): void {
    if (!declares && this.#outer && !this.#values.has(name)) {
      this.#outer.set(name, value, false);
      return;
    }
    const isTemporary = name.startsWith('#');
    const earlier = isTemporary ? '' : (this.#values.get(name)?.text ?? '');
    // An unknown value carries its variable's name, so that a file that is written and then run can be recognized.
    const named = value.text === UNKNOWN && !isTemporary ? `${UNKNOWN}${name.replace('$', '')}` : value.text;
    const text = addTaints(named, earlier);
    // A collection is shared, so that a function can fill one that it is given.
    const isShared = value.items && value.label === undefined && addTaints(value.text, earlier) === value.text;
    this.#values.set(name, isShared ? value : { ...value, label: undefined, text });
  }
}
