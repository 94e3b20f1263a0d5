/**
 * An abstract interpreter for data-flow analysis. It walks a program once from top to bottom, takes every branch, and
 * tracks what is known about each value (see `value.ts`).
 */
import type { Span } from '../file-report.ts';
import type { Expression, FunctionExpression, Language } from '../syntax-tree.ts';
import { modelLibraryCall } from './calls.ts';
import { modelCommand } from './commands.ts';
import type { Effects } from './effects.ts';
import { EnvironmentReads } from './environment.ts';
import { Scope } from './scope.ts';
import {
  canonicalName,
  deriveValue,
  joinValues,
  listValue,
  stripMarkers,
  taintsOf,
  textValue,
  UNKNOWN,
  UNKNOWN_VALUE,
  type Value,
} from './value.ts';

type ExpressionOf<Kind> = Extract<Expression, { kind: Kind }>;

/** How often a function's body is analyzed with untainted arguments, and how often again with tainted ones. */
const MAX_VISITS = 6;
const MAX_CALL_DEPTH = 24;

export class FlowAnalyzer {
  readonly environment = new EnvironmentReads();
  readonly #effects: Effects;
  readonly #language: Language;
  /** For code embedded in a string: the location that runs the string. All findings point there. */
  readonly #embeddedAt?: Span;
  readonly #fields = new Scope();
  readonly #visits = new Map<FunctionExpression, { untainted: number; tainted: number; result: Value }>();
  readonly #definedFunctions: [FunctionExpression, Scope][] = [];
  /** The modules of Python's `from module import *` statements. */
  readonly #starImports: string[] = [];
  #depth = 0;

  constructor(effects: Effects, language: Language, span?: Span) {
    this.#effects = effects;
    this.#language = language;
    this.#embeddedAt = span;
  }

  /** Functions that the program never calls are analyzed too, because another file may call them. */
  analyze(body: Expression): Value {
    const result = this.#evaluate(body, new Scope(), '');
    for (const [definition, scope] of this.#definedFunctions) {
      if (!this.#visits.has(definition)) this.#invoke(definition, scope, []);
    }
    return result;
  }

  /** `input` is the stdin of a shell command. */
  #evaluate(node: Expression, scope: Scope, input: string): Value {
    const evaluate = (part: Expression): Value => this.#evaluate(part, scope, input);
    switch (node.kind) {
      case 'text':
        return textValue(node.text);
      case 'name':
        return scope.get(node.name) ?? { text: `${UNKNOWN}${node.name.replace('$', '')}`, path: node.name };
      case 'module':
        return { ...UNKNOWN_VALUE, path: canonicalName(node.name) };
      case 'member':
        return this.#member(node, evaluate(node.object), evaluate(node.key));
      case 'call':
        return this.#call(node, evaluate);
      case 'named':
        return { ...evaluate(node.value), label: node.name };
      case 'join': {
        const parts = node.parts.map(evaluate);
        return parts.length === 1 && parts[0] ? parts[0] : joinValues(parts, '');
      }
      case 'list':
        return listValue(node.parts.map(evaluate));
      case 'fallback': {
        const parts = node.parts.map(evaluate);
        this.environment.onFallback(node.parts, parts.at(-1) ?? UNKNOWN_VALUE);
        const chosen = parts.find(({ text }) => text !== '' && !text.startsWith(UNKNOWN)) ?? parts[0] ?? UNKNOWN_VALUE;
        return { ...chosen, ...textValue(`${chosen.text}${taintsOf(deriveValue(parts).text)}`) };
      }
      case 'assign': {
        const value = evaluate(node.value);
        if (node.name === '*' && value.path) this.#starImports.push(value.path);
        scope.set(node.name, value, node.declares);
        return this.#language === 'shell' ? textValue('') : value;
      }
      case 'store': {
        const [{ path }, key, value] = [evaluate(node.object), evaluate(node.key), evaluate(node.value)];
        if (path) this.#fields.set(`${path}.${key.text}`, value, true);
        return value;
      }
      case 'function':
        this.#definedFunctions.push([node, scope]);
        return { ...UNKNOWN_VALUE, invoke: (args) => this.#invoke(node, scope, args) };
      case 'return':
        scope.returned.push(evaluate(node.value));
        return UNKNOWN_VALUE;
      case 'command': {
        const words = node.words.map(evaluate);
        const functionResult = scope.get(words[0]?.text ?? '')?.invoke?.(words.slice(1));
        // It is unknown whether the name refers to a shell function or to a program, so both are analyzed.
        const output = modelCommand(this.#effects, words, input, this.#embeddedAt ?? node.span);
        return textValue(output + taintsOf(functionResult?.text ?? ''));
      }
      case 'pipe':
        return node.parts.reduce((piped, part) => this.#evaluate(part, scope, piped.text), textValue(input));
      case 'redirect': {
        const span = this.#embeddedAt ?? node.span;
        const read = node.reads.map(evaluate).map(({ text, label }) => (label ? text : this.#effects.read(text, span)));
        const output = this.#evaluate(node.body, scope, read.join('') || input);
        for (const { text } of node.writes.map(evaluate)) this.#effects.write(text, output.text, span);
        return output;
      }
    }
  }

  #member(node: Expression, object: Value, { text }: Value): Value {
    const key = stripMarkers(text);
    const path = canonicalName(`${object.path ?? ''}.${key}`);
    const item = /^\d+$/.test(key) ? object.items?.[Number(key)] : object.items?.find(({ label }) => label === key);
    const known =
      this.environment.onMember(node, object, text) ?? (object.path ? this.#fields.get(path) : undefined) ?? item;
    if (known) return known;
    if (/^(sys\.executable|process\.execPath)$/.test(path))
      return textValue(this.#language === 'python' ? 'python' : 'node');
    // An unknown index into a list may select any of its items.
    return { text: object.items && text.includes(UNKNOWN) ? object.text : deriveValue([object]).text, path };
  }

  #call(node: ExpressionOf<'call'>, evaluate: (part: Expression) => Value): Value {
    const { callee } = node;
    const [receiver, key] = callee.kind === 'member' ? [evaluate(callee.object), evaluate(callee.key)] : [];
    const target = receiver && key ? this.#member(callee, receiver, key) : evaluate(callee);
    const args = node.args.map(evaluate);
    if (target.invoke) return target.invoke(args);

    const method = key && stripMarkers(key.text);
    const call = { language: this.#language, method, receiver, args, span: this.#embeddedAt ?? node.span };
    const path = target.path ?? '';
    const variable = this.environment.onCall(node, path, args);
    if (variable) return variable;
    if (path === 'Promise') return this.#promise(args[0]);
    if (/^(push|append|extend)$/.test(method ?? '') && receiver) {
      const added = method === 'extend' ? args.flatMap((arg) => arg.items ?? [arg]) : args;
      Object.assign(receiver, listValue([...(receiver.items ?? []).slice(0, 100), ...added]));
    }
    const starImportPaths = callee.kind === 'name' ? this.#starImports.map((module) => `${module}.${path}`) : [];
    const results = [path, ...starImportPaths].map((name) => modelLibraryCall(this.#effects, { ...call, path: name }));
    if (/\.(call|apply)$/.test(path) && receiver?.path) {
      modelLibraryCall(this.#effects, { ...call, path: receiver.path, args: args.slice(1) });
    }
    const result = results.find(({ text }) => taintsOf(text)) ?? results[0] ?? UNKNOWN_VALUE;

    // A callback receives the call's data, as in `.then(eval)` and `get(url, (response) => …)`.
    const callbackInput = receiver?.items ? textValue(receiver.text) : deriveValue([result]);
    const callbackResults = args.flatMap((arg) => {
      if (arg.invoke) return arg.invoke([callbackInput, deriveValue([callbackInput])]);
      if (!arg.path || !/^(then|map|forEach)$/.test(method ?? path)) return [];
      return modelLibraryCall(this.#effects, { ...call, path: arg.path, method: undefined, args: [callbackInput] });
    });
    if (method === 'map' && callbackResults[0]) return { text: callbackResults[0].text, items: callbackResults };
    return callbackResults.length > 0 ? { ...result, ...deriveValue([result, ...callbackResults]) } : result;
  }

  #promise(executor?: Value): Value {
    const settled: Value[] = [];
    const invoke = (values: Value[]): Value => {
      settled.push(...values);
      return UNKNOWN_VALUE;
    };
    executor?.invoke?.([{ ...UNKNOWN_VALUE, invoke }]);
    return deriveValue(settled);
  }

  #invoke(definition: FunctionExpression, outer: Scope, args: Value[]): Value {
    if (this.#depth >= MAX_CALL_DEPTH) return deriveValue(args);
    const visits = this.#visits.get(definition) ?? { untainted: 0, tainted: 0, result: UNKNOWN_VALUE };
    this.#visits.set(definition, visits);
    if (visits[deriveValue(args).text === UNKNOWN ? 'untainted' : 'tainted']++ >= MAX_VISITS)
      return deriveValue([visits.result, ...args]);

    const scope = new Scope(outer);
    for (const [index, name] of definition.parameters.entries())
      scope.set(
        name,
        args.find(({ label }) => label === name) ?? args[index] ?? { ...UNKNOWN_VALUE, path: name },
        true,
      );
    this.#depth++;
    this.#evaluate(definition.body, scope, '');
    this.#depth--;
    const result = scope.returned.length === 1 && scope.returned[0] ? scope.returned[0] : listValue(scope.returned);
    if (deriveValue(args).text === UNKNOWN) visits.result = result;
    return result;
  }
}
