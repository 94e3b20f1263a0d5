/** Walks a program once, top to bottom, taking every branch, and keeps what is known of each value. */
import type { Span } from '../notes.ts';
import type { Expression, FunctionExpression, Language } from '../tree.ts';
import { callLibrary } from './calls.ts';
import { runCommand } from './commands.ts';
import type { Effects } from './effects.ts';
import { EnvironmentReads } from './environment.ts';
import { Scope } from './scope.ts';
import { bare, canonical, derived, joined, known, listOf, NOTHING, originsOf, UNKNOWN, type Value } from './value.ts';

type Of<Kind> = Extract<Expression, { kind: Kind }>;

/** A function is followed again for new arguments this many times, and as many again for ones with an origin. */
const VISITS = 6;
const CALL_DEPTH = 24;

export class Follower {
  readonly environment = new EnvironmentReads();
  readonly #effects: Effects;
  readonly #language: Language;
  /** For code that was in a string: where that is run. */
  readonly #at?: Span;
  readonly #fields = new Scope();
  readonly #visits = new Map<FunctionExpression, { plain: number; marked: number; result: Value }>();
  readonly #defined: [FunctionExpression, Scope][] = [];
  /** Modules that Python took every name from. */
  readonly #starred: string[] = [];
  #depth = 0;

  constructor(effects: Effects, language: Language, at?: Span) {
    this.#effects = effects;
    this.#language = language;
    this.#at = at;
  }

  follow(body: Expression): Value {
    const result = this.#value(body, new Scope(), '');
    for (const [definition, scope] of this.#defined) {
      if (!this.#visits.has(definition)) this.#invoke(definition, scope, []);
    }
    return result;
  }

  /** `input` is a shell's stdin. */
  #value(node: Expression, scope: Scope, input: string): Value {
    const of = (part: Expression): Value => this.#value(part, scope, input);
    switch (node.kind) {
      case 'text':
        return known(node.text);
      case 'name':
        return scope.get(node.name) ?? { text: `${UNKNOWN}${node.name.replace('$', '')}`, path: node.name };
      case 'module':
        return { ...NOTHING, path: canonical(node.name) };
      case 'member':
        return this.#member(node, of(node.of), of(node.key));
      case 'call':
        return this.#call(node, of);
      case 'named':
        return { ...of(node.value), label: node.name };
      case 'join': {
        const parts = node.parts.map(of);
        return parts.length === 1 && parts[0] ? parts[0] : joined(parts, '');
      }
      case 'list':
        return listOf(node.parts.map(of));
      case 'fallback': {
        const parts = node.parts.map(of);
        this.environment.fallback(node.parts, parts.at(-1) ?? NOTHING);
        const chosen = parts.find(({ text }) => text !== '' && !text.startsWith(UNKNOWN)) ?? parts[0] ?? NOTHING;
        return { ...chosen, ...known(`${chosen.text}${originsOf(derived(parts).text)}`) };
      }
      case 'assign': {
        const value = of(node.value);
        if (node.name === '*' && value.path) this.#starred.push(value.path);
        scope.set(node.name, value, node.declares);
        return this.#language === 'shell' ? known('') : value;
      }
      case 'store': {
        const [{ path }, key, value] = [of(node.of), of(node.key), of(node.value)];
        if (path) this.#fields.set(`${path}.${key.text}`, value, true);
        return value;
      }
      case 'function':
        this.#defined.push([node, scope]);
        return { ...NOTHING, invoke: (args) => this.#invoke(node, scope, args) };
      case 'return':
        scope.returned.push(of(node.value));
        return NOTHING;
      case 'command': {
        const words = node.words.map(of);
        const own = scope.get(words[0]?.text ?? '')?.invoke?.(words.slice(1));
        // Which of two functions with one name is meant is not known, so a program of that name counts as well.
        return known(`${runCommand(this.#effects, words, input, this.#at ?? node.at)}${originsOf(own?.text ?? '')}`);
      }
      case 'pipe':
        return node.parts.reduce((piped, part) => this.#value(part, scope, piped.text), known(input));
      case 'redirect': {
        const at = this.#at ?? node.at;
        const read = node.reads.map(of).map(({ text, label }) => (label ? text : this.#effects.read(text, at)));
        const output = this.#value(node.body, scope, read.join('') || input);
        for (const { text } of node.writes.map(of)) this.#effects.write(text, output.text, at);
        return output;
      }
    }
  }

  #member(node: Expression, of: Value, { text }: Value): Value {
    const key = bare(text);
    const path = canonical(`${of.path ?? ''}.${key}`);
    return (
      this.environment.member(node, of, text) ??
      (of.path ? this.#fields.get(path) : undefined) ??
      (/^\d+$/.test(key) ? of.items?.[Number(key)] : of.items?.find(({ label }) => label === key)) ??
      (path === 'sys.executable' || path === 'process.execPath'
        ? known(this.#language === 'python' ? 'python' : 'node')
        : { ...(of.items && text.includes(UNKNOWN) ? { text: of.text } : derived([of])), path })
    );
  }

  #call(node: Of<'call'>, of: (part: Expression) => Value): Value {
    const { callee } = node;
    const [receiver, key] = callee.kind === 'member' ? [of(callee.of), of(callee.key)] : [];
    const target = receiver && key ? this.#member(callee, receiver, key) : of(callee);
    const args = node.args.map(of);
    if (target.invoke) return target.invoke(args);

    const method = key && bare(key.text);
    const call = { language: this.#language, method, receiver, args, at: this.#at ?? node.at };
    const path = target.path ?? '';
    const variable = this.environment.call(node, path, args);
    if (variable) return variable;
    if (path === 'Promise') return this.#promise(args[0]);
    if (/^(push|append|extend)$/.test(method ?? '') && receiver) {
      const added = method === 'extend' ? args.flatMap((arg) => arg.items ?? [arg]) : args;
      Object.assign(receiver, listOf([...(receiver.items ?? []).slice(0, 100), ...added]));
    }
    const meanings = callee.kind === 'name' ? this.#starred.map((module) => `${module}.${path}`) : [];
    const results = [path, ...meanings].map((name) => callLibrary(this.#effects, { ...call, path: name }));
    if (/\.(call|apply)$/.test(path) && receiver?.path) {
      callLibrary(this.#effects, { ...call, path: receiver.path, args: args.slice(1) });
    }
    const result = results.find(({ text }) => originsOf(text)) ?? results[0] ?? NOTHING;

    // A callback is given what the call works on, as in `.then(eval)` and `get(url, (response) => …)`.
    const given = receiver?.items ? known(receiver.text) : derived([result]);
    const answers = args.flatMap((arg) => {
      if (arg.invoke) return arg.invoke([given, derived([given])]);
      if (!arg.path || !/^(then|map|forEach)$/.test(method ?? path)) return [];
      return callLibrary(this.#effects, { ...call, path: arg.path, method: undefined, args: [given] });
    });
    if (method === 'map' && answers[0]) return { text: answers[0].text, items: answers };
    return answers.length > 0 ? { ...result, ...derived([result, ...answers]) } : result;
  }

  #promise(executor?: Value): Value {
    const settled: Value[] = [];
    const invoke = (values: Value[]): Value => {
      settled.push(...values);
      return NOTHING;
    };
    executor?.invoke?.([{ ...NOTHING, invoke }]);
    return derived(settled);
  }

  #invoke(definition: FunctionExpression, outer: Scope, args: Value[]): Value {
    if (this.#depth >= CALL_DEPTH) return derived(args);
    const visits = this.#visits.get(definition) ?? { plain: 0, marked: 0, result: NOTHING };
    this.#visits.set(definition, visits);
    if (visits[derived(args).text === UNKNOWN ? 'plain' : 'marked']++ >= VISITS)
      return derived([visits.result, ...args]);

    const scope = new Scope(outer);
    definition.parameters.forEach((parameter, index) => {
      const value = args.find(({ label }) => label === parameter) ?? args[index] ?? { ...NOTHING, path: parameter };
      scope.set(parameter, value, true);
    });
    this.#depth++;
    this.#value(definition.body, scope, '');
    this.#depth--;
    const result = scope.returned.length === 1 && scope.returned[0] ? scope.returned[0] : listOf(scope.returned);
    if (derived(args).text === UNKNOWN) visits.result = result;
    return result;
  }
}
