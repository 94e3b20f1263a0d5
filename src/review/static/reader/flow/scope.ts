import { taintsOf, UNKNOWN, UNKNOWN_VALUE, type Value } from './value.ts';

/** The names of one function. Blocks have none of their own. */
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

  /** Branches are not told apart, so a name keeps the origins of every value that it has had. */
  set(name: string, value: Value, declares: boolean): void {
    if (!declares && this.#outer && !this.#values.has(name)) {
      this.#outer.set(name, value, false);
      return;
    }
    const isTemporary = name.startsWith('#');
    const earlier = isTemporary ? '' : taintsOf((this.#values.get(name) ?? UNKNOWN_VALUE).text);
    const lost = [...earlier].filter((marker) => !value.text.includes(marker)).join('');
    // With the name in it, an unknown path that is written and then run can be recognized.
    const text = value.text === UNKNOWN && !isTemporary ? `${UNKNOWN}${name.replace('$', '')}` : value.text;
    this.#values.set(name, { ...value, label: undefined, text: `${text}${lost}` });
  }
}
