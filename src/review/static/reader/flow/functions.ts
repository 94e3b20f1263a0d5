/** Models the functions and classes that a program defines: passing arguments, instances, and the cost of calls. */
import type { FunctionExpression } from '../syntax-tree.ts';
import type { Scope } from './scope.ts';
import { addTaints, deriveValue, listValue, taintsOf, UNKNOWN_VALUE, type Value } from './value.ts';

/** How often a function is analyzed again with the same arguments, since the variables around it may have changed. */
const MAX_REPEATS = 2;
/** How often a function is analyzed with the same taints in its arguments, and how often in all. */
const MAX_VISITS_PER_TAINT = 12;
const MAX_VISITS = 100;

/** A parameter that starts with `*` takes the remaining arguments, and one with `**` the remaining named ones. */
export function bindArguments(scope: Scope, parameters: string[], args: Value[]): void {
  const positional = args.filter(({ label }) => label === undefined || label === 'file');
  for (const [index, name] of parameters.entries()) {
    const value = name.startsWith('**')
      ? listValue(args.filter(({ label }) => label !== undefined && !parameters.includes(label)))
      : name.startsWith('*')
        ? listValue(positional.slice(name === '*$@' ? 0 : index))
        : (args.find(({ label }) => label === name) ?? positional[index] ?? { ...UNKNOWN_VALUE, path: name });
    scope.set(name.replace(/^\*+/, ''), value, true);
  }
}

interface Visits {
  total: number;
  /** How often each set of taints, and each list of arguments, was seen, and the result. */
  seen: Map<string, { count: number; result: Value }>;
}

/** Bounds the work for each function, so that recursion and nested calls cannot make the analysis exponential. */
export class CallHistory {
  readonly #visits = new Map<FunctionExpression, Visits>();

  has(definition: FunctionExpression): boolean {
    return this.#visits.has(definition);
  }

  visit(definition: FunctionExpression, args: Value[], analyze: () => Value): Value {
    const visits = this.#visits.get(definition) ?? { total: 0, seen: new Map() };
    this.#visits.set(definition, visits);
    const entryFor = (key: string) => {
      if (!visits.seen.has(key)) visits.seen.set(key, { count: 0, result: UNKNOWN_VALUE });
      return visits.seen.get(key);
    };
    const exact = entryFor(`(${args.map(({ text }) => text.slice(0, 200) + taintsOf(text))})`);
    const similar = entryFor(deriveValue(args).text);
    if (exact.count >= MAX_REPEATS) return exact.result;
    if (similar.count >= MAX_VISITS_PER_TAINT) return deriveValue([similar.result]);
    if (visits.total++ >= MAX_VISITS) return deriveValue([similar.result, ...args]);
    exact.count++;
    similar.count++;
    exact.result = analyze();
    similar.result = { text: addTaints(similar.result.text, exact.result.text) };
    return exact.result;
  }
}

/** `anyInstance` gives the receiver for methods that the program never calls. */
export function createClass(bases: Value[], defined: Value[]): { value: Value; anyInstance: () => Value } {
  const inherited = bases.flatMap((base) => [...(base.members ?? [])]);
  const own = defined.flatMap((member) =>
    member.label ? [[member.label, { ...member, label: undefined }] as const] : [],
  );
  const members = new Map<string, Value>([...inherited, ...own]);
  let latest: Value | undefined;
  const invoke = (args: Value[]): Value => {
    const instance = { ...UNKNOWN_VALUE, members: new Map(members).set('__class__', UNKNOWN_VALUE) };
    latest = instance;
    const initializers = [...inherited, ...own].filter(([name]) => name === '__init__' || name === 'constructor');
    // A constructor usually calls those of its bases.
    for (const [, initializer] of initializers.slice(-4)) initializer.invoke?.(args, instance);
    // A data class has no constructor in its source.
    if (initializers.length === 0)
      for (const arg of args) instance.members.set(arg.label ?? '', { ...arg, label: undefined });
    return initializers.length === 0 ? { ...instance, ...deriveValue(args) } : instance;
  };
  return { value: { ...UNKNOWN_VALUE, members, invoke }, anyInstance: () => latest ?? invoke([]) };
}
