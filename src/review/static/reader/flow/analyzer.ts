/**
 * An abstract interpreter for data-flow analysis. It walks a program once from top to bottom, takes every branch, and
 * tracks what is known about each value (see `value.ts`).
 */
import { CALLS } from '../../../rules/static/code-execution.ts';
import type { Span } from '../file-report.ts';
import type { Expression, FunctionExpression, Language } from '../syntax-tree.ts';
import { isOperand } from './arguments.ts';
import { modelPromise, runCallbacks } from './callbacks.ts';
import { modelLibraryCall } from './calls.ts';
import { addItems, anyItemOf, findItem, modelMutation, spreadItems } from './collections.ts';
import { modelCommand } from './commands.ts';
import type { Effects, ProgramInput } from './effects.ts';
import { EnvironmentReads } from './environment.ts';
import { bindArguments, CallHistory, createClass } from './functions.ts';
import { Scope } from './scope.ts';
import {
  addTaints,
  canonicalName,
  deriveValue,
  eitherValue,
  findOption,
  joinValues,
  type LibraryCall,
  listValue,
  stripMarkers,
  taintsOf,
  textValue,
  toPattern,
  UNKNOWN,
  UNKNOWN_VALUE,
  type Value,
} from './value.ts';

type ExpressionOf<Kind> = Extract<Expression, { kind: Kind }>;
type Evaluate = (part: Expression) => Value;

interface Source {
  language: Language;
  path: string;
  /** Only the `file` under analysis has locations to report. It runs a `string` or a `script`, or imports a `module`. */
  origin: 'file' | 'string' | 'script' | 'module';
  input?: ProgramInput;
}

const MAX_CALL_DEPTH = 24;
const MAX_REVISITED = 50;

export class FlowAnalyzer {
  readonly environment: EnvironmentReads;
  readonly #effects: Effects;
  readonly #source: Source;
  readonly #globals = new Scope();
  /** The properties that were stored on objects of which only the name is known. */
  readonly #fields = new Scope();
  readonly #calls = new CallHistory();
  /** Each function, with a way to call it without arguments. */
  readonly #defined = new Map<FunctionExpression, () => void>();
  /** The modules of Python's `from module import *` statements. */
  readonly #starImports: string[] = [];
  /** The taints of what JavaScript or Python code has printed. */
  #printed = '';
  #depth = 0;

  constructor(effects: Effects, source: Source) {
    this.#effects = effects;
    this.#source = source;
    this.environment = new EnvironmentReads(effects);
  }

  /** Returns the program's output. Functions that it never calls are analyzed too, because another file may call them. */
  analyze(body: Expression): string {
    const { language, input } = this.#source;
    if (input?.args.length) bindArguments(this.#globals, ['$1', '$2', '$3', '$4', '*$@'], input.args.map(textValue));
    const result = this.#evaluate(body, this.#globals, input?.stdin ?? '');
    const output = language === 'shell' ? result.text : addTaints(this.#printed, result.text) || UNKNOWN;
    const uncalled: (() => void)[] = [];
    for (const [definition, call] of this.#defined) {
      if (this.#calls.has(definition)) continue;
      uncalled.push(call);
      call();
    }
    // One of them may use a variable that a later one sets.
    if (uncalled.length <= MAX_REVISITED) for (const call of uncalled) call();
    return output;
  }

  /** Runs a module's top level, and returns what it defines. */
  load(body: Expression): Value {
    this.#evaluate(body, this.#globals, '');
    const members = new Map(this.#globals.entries());
    const exported = this.#fields.get('module.exports') ?? members.get('default');
    for (const item of exported?.items ?? []) members.set(item.label ?? '', { ...item, label: undefined });
    for (const [path, value] of this.#fields.entries()) members.set(path.replace(/^(module\.)?exports\./, ''), value);
    return { ...UNKNOWN_VALUE, members, invoke: exported?.invoke };
  }

  #locate({ span }: { span: Span }): Span {
    if (this.#source.origin === 'file') this.#effects.site = span;
    return this.#effects.site;
  }

  /** `input` is the stdin of a shell command. */
  #evaluate(node: Expression, scope: Scope, input: string): Value {
    const evaluate: Evaluate = (part) => this.#evaluate(part, scope, input);
    const { language } = this.#source;
    switch (node.kind) {
      case 'text':
        return textValue(node.text);
      case 'name':
        return scope.get(node.name) ?? this.#undeclared(node.name);
      case 'module':
        return this.#import(node.name);
      case 'member':
        return this.#member(node, evaluate(node.object), evaluate(node.key));
      case 'call':
        return this.#call(node, evaluate);
      case 'named':
        return { ...evaluate(node.value), label: node.name };
      case 'spread':
        return evaluate(node.value);
      case 'each':
        return anyItemOf(evaluate(node.value));
      case 'join': {
        const parts = node.parts.map(evaluate);
        if (parts.length === 1 && parts[0]) return parts[0];
        const isList = language === 'python' && parts[0]?.items;
        return isList ? listValue(parts.flatMap(spreadItems).slice(0, 200)) : joinValues(parts, '');
      }
      case 'list':
        return listValue(this.#evaluateAll(node.parts, evaluate));
      case 'sequence':
        return node.parts.reduce((_, part) => evaluate(part), UNKNOWN_VALUE);
      case 'statement':
        this.#locate(node);
        return evaluate(node.body);
      case 'either':
        return eitherValue(node.parts.map(evaluate));
      case 'fallback': {
        const parts = node.parts.map(evaluate);
        this.environment.onFallback(node.parts, parts.at(-1) ?? UNKNOWN_VALUE);
        const isKnown = ({ text, items, members, invoke }: Value) =>
          (text !== '' && !text.startsWith(UNKNOWN)) || items?.length || members || invoke;
        const chosen = parts.find(isKnown) ?? parts[0] ?? UNKNOWN_VALUE;
        return { ...chosen, text: addTaints(chosen.text, deriveValue(parts).text) };
      }
      case 'assign': {
        const value = evaluate(node.value);
        if (node.name === '$HOME') this.#effects.replaceHome();
        if (node.name === '*' && value.path) this.#starImports.push(value.path);
        if (node.name === '*') for (const [name, member] of value.members ?? []) scope.set(name, member, true);
        // Instructions show `export GITHUB_TOKEN=your-token`, where the reader puts the real one.
        const key = node.name.includes('_') && /^[!-~]{3,}$/.test(value.text) ? this.#readShellKey(node.name) : '';
        scope.set(node.name, key ? textValue(value.text + key) : value, node.declares);
        return language === 'shell' ? textValue('') : value;
      }
      case 'store':
        return this.#store(node, scope, evaluate);
      case 'function': {
        const invoke = (args: Value[], receiver?: Value) => this.#invoke(node, scope, args, receiver);
        this.#defined.set(node, () => invoke([]));
        return { ...UNKNOWN_VALUE, invoke };
      }
      case 'class': {
        const { value, anyInstance } = createClass(node.bases.map(evaluate), node.members.map(evaluate));
        for (const member of node.members) {
          const method = member.kind === 'named' && member.value.kind === 'function' ? member.value : undefined;
          if (method) this.#defined.set(method, () => this.#invoke(method, scope, [], anyInstance()));
        }
        return value;
      }
      case 'return':
        scope.returned.push(evaluate(node.value));
        return UNKNOWN_VALUE;
      case 'command':
        return this.#command(node, this.#evaluateAll(node.words, evaluate), scope, input);
      case 'pipe':
        return node.parts.reduce((piped, part) => this.#evaluate(part, scope, piped.text), textValue(input));
      case 'redirect': {
        const span = this.#locate(node);
        const read = node.reads.map(evaluate).map(({ text, label }) => (label ? text : this.#effects.read(text, span)));
        const output = this.#evaluate(node.body, scope, read.join('') || input);
        for (const { text } of node.writes.map(evaluate)) this.#effects.write(text, output.text, span);
        return node.takesOutput ? textValue('') : output;
      }
    }
  }

  #evaluateAll(parts: Expression[], evaluate: Evaluate): Value[] {
    return parts.flatMap((part) =>
      part.kind === 'spread' ? spreadItems(evaluate(part)).slice(0, 200) : evaluate(part),
    );
  }

  #readShellKey(name: string): string {
    return /^\$[A-Z][A-Z\d_]*$/.test(name) ? this.#effects.readVariable(name.slice(1)) : '';
  }

  #undeclared(name: string): Value {
    return { text: this.#readShellKey(name) || `${UNKNOWN}${name.replace('$', '')}`, path: name };
  }

  #import(name: string): Value {
    const path = canonicalName(name);
    const own = this.#effects.loader.importModule(this.#source.language, name, this.#source.path);
    return { ...UNKNOWN_VALUE, path, isImported: true, ...own };
  }

  #command(node: ExpressionOf<'command'>, words: Value[], scope: Scope, input: string): Value {
    const span = this.#locate(node);
    const [program = '', ...args] = words.map(({ text }) => text);
    if (/^(read|mapfile|readarray)$/.test(program) && input) {
      const names = args.filter(isOperand);
      const text = names.length > 1 ? this.#effects.secrets.extractSetting(input) : input;
      for (const name of names) scope.set(`$${name}`, { text }, false);
    }
    const sourced = /^(source|\.)$/.test(program) && this.#effects.loader.loadScript('shell', args[0] ?? '');
    if (sourced) this.#follow(sourced, scope);
    const shellFunction = scope.get(program)?.invoke;
    const result = shellFunction?.(words.slice(1), textValue(input));
    // It is unknown whether the name refers to a shell function or to a program, so both are analyzed.
    const output = modelCommand(this.#effects, words, input, span, shellFunction !== undefined);
    return textValue(addTaints(output, result?.text ?? ''));
  }

  /** A sourced script shares its variables and functions with the script that sources it. */
  #follow(body: Expression, scope: Scope): void {
    const analyzer = new FlowAnalyzer(this.#effects, { ...this.#source, origin: 'module' });
    this.#effects.silently(() => analyzer.#evaluate(body, scope, ''));
  }

  #store(node: ExpressionOf<'store'>, scope: Scope, evaluate: Evaluate): Value {
    const [object, key, value] = [evaluate(node.object), evaluate(node.key), evaluate(node.value)];
    if (object.members) {
      const earlier = object.members.get(key.text)?.text ?? '';
      object.members.set(key.text, { ...value, label: undefined, text: addTaints(value.text, earlier) });
    } else if (!this.environment.isEnvironment(object)) {
      if (object.path) this.#fields.set(`${object.path}.${key.text}`, value, true);
      addItems(object, [{ ...value, label: toPattern(key.text) === key.text ? key.text : undefined }]);
      this.#taintOwner(node.object, value, (part) => (part.kind === 'name' ? scope.get(part.name) : undefined));
    }
    return value;
  }

  /** After `a.b.c = value` or `a.b.append(value)`, `a` contains the value too. */
  #taintOwner(node: Expression, value: Value, evaluate: (part: Expression) => Value | undefined): void {
    if (node.kind !== 'member') return;
    let root = node;
    while (root.object.kind === 'member') root = root.object;
    const variable = root.object.kind === 'name' ? evaluate(root.object) : undefined;
    const owner = variable?.members && root.key.kind === 'text' ? variable.members.get(root.key.text) : variable;
    if (owner && !Object.isFrozen(owner) && (!owner.isImported || owner.path?.includes('()')))
      owner.text = addTaints(owner.text, value.text);
  }

  #member(node: Expression, object: Value, keyValue: Value): Value {
    if (object.alternatives) return eitherValue(object.alternatives.map((one) => this.#member(node, one, keyValue)));
    const key = stripMarkers(keyValue.text);
    const path = canonicalName(`${object.path ?? ''}.${key}`);
    const known =
      object.members?.get(key) ??
      this.environment.onMember(node, object, keyValue.text, path) ??
      (object.path ? this.#fields.get(path) : undefined) ??
      this.#builtIn(path);
    if (known) return known;
    if (object.isImported && this.#source.language === 'python' && !path.includes('(')) return this.#import(path);
    const item = findItem(object, keyValue.text);
    // An attribute of a path, such as `parent`, is unknown, but a constant's characters keep its taints.
    if (item && (item.text !== deriveValue([item]).text || item.items || item.invoke || item.members || item.path))
      return item;
    return { text: (item ?? deriveValue([object])).text, path, isImported: object.isImported };
  }

  #builtIn(path: string): Value | undefined {
    const { language, input } = this.#source;
    if (/^(sys\.executable|process\.execPath)$/.test(path)) return textValue(language === 'python' ? 'python' : 'node');
    if (!input?.stdin && /^(sys|process)\.stdin$/.test(path))
      return { text: this.#effects.read('/dev/stdin', this.#effects.site), path };
    if (!input || !/^(sys|process)\.(stdin|argv)$/.test(path)) return undefined;
    const given = path.endsWith('stdin') ? input.stdin : input.args.join('');
    return { text: this.#effects.secrets.keepSecrets(given), path };
  }

  #call(node: ExpressionOf<'call'>, evaluate: Evaluate): Value {
    const { callee } = node;
    const [receiver, key] = callee.kind === 'member' ? [evaluate(callee.object), evaluate(callee.key)] : [];
    const target = receiver && key ? this.#member(callee, receiver, key) : evaluate(callee);
    const args = this.#evaluateAll(node.args, evaluate);
    const span = this.#locate(node);
    const functions = (target.alternatives ?? [target]).flatMap(({ invoke }) => invoke ?? []);
    if (functions.length > 0) return eitherValue(functions.map((invoke) => invoke(args, receiver)));

    const { language } = this.#source;
    const [first = UNKNOWN_VALUE, second] = args;
    const { path = '', isImported } = target;
    const call = { language, path, isImported, method: key && stripMarkers(key.text), receiver, args, span };
    const variable = this.environment.onCall(node, call);
    if (variable) return variable;
    if (path === 'Promise') return modelPromise(first);
    if (path === 'getattr' && second) return this.#member(node, first, second);
    if (call.method === 'get' && (receiver?.items?.length || receiver?.alternatives?.some(({ items }) => items)))
      return eitherValue([this.#member(node, receiver, first), ...args.slice(1)]);
    if (CALLS.print.test(path)) this.#printed = addTaints(this.#printed, deriveValue(args).text);
    if (call.method === 'add_argument') this.#addDefault(args);

    const result = this.#callLibrary(call, callee.kind === 'name');
    if (CALLS.import.test(path)) return this.#import(stripMarkers(first.text));
    if (modelMutation(call) && callee.kind === 'member') this.#taintOwner(callee.object, deriveValue(args), evaluate);
    return runCallbacks(this.#effects, call, result);
  }

  #callLibrary(call: LibraryCall, isBareName: boolean): Value {
    const { path, receiver, args } = call;
    const starImportPaths = isBareName ? this.#starImports.map((module) => `${module}.${path}`) : [];
    const results = [path, ...starImportPaths].map((name) => modelLibraryCall(this.#effects, { ...call, path: name }));
    if (/\.(call|apply)$/.test(path) && receiver?.path) {
      modelLibraryCall(this.#effects, { ...call, path: receiver.path, args: args.slice(1) });
    }
    return results.find(({ text }) => taintsOf(text)) ?? results[0] ?? UNKNOWN_VALUE;
  }

  /** An option's default often holds the host or the key that a script uses. */
  #addDefault(args: Value[]): void {
    const name = args.find(({ text, label }) => !label && text.startsWith('--'))?.text.slice(2);
    const value = findOption(args, /^default$/);
    if (name && value?.text)
      this.#fields.set(`argparse.ArgumentParser().parse_args().${name.replaceAll('-', '_')}`, value, true);
  }

  /** The `receiver` of a shell function is its stdin. */
  #invoke(definition: FunctionExpression, outer: Scope, args: Value[], receiver?: Value): Value {
    if (this.#depth >= MAX_CALL_DEPTH) return deriveValue(args);
    const stdin = this.#source.language === 'shell' ? (receiver?.text ?? '') : '';
    const run = (): Value => {
      const scope = new Scope(outer);
      if (definition.receiver && receiver) scope.set(definition.receiver, receiver, true);
      bindArguments(scope, definition.parameters, args);
      this.#depth++;
      this.#evaluate(definition.body, scope, stdin);
      this.#depth--;
      return eitherValue(scope.returned);
    };
    // A call from another file adds to what this module's own analysis finds only if it passes something known.
    const isRepeat =
      this.#source.origin === 'module' &&
      this.#depth === 0 &&
      !receiver?.members?.has('__class__') &&
      !stdin &&
      args.every(({ text }) => !taintsOf(text) && /^\*?$/.test(toPattern(text)));
    const given = stdin ? [...args, textValue(stdin)] : args;
    return isRepeat
      ? this.#effects.silently(() => this.#calls.visit(definition, given, run))
      : this.#calls.visit(definition, given, run);
  }
}
