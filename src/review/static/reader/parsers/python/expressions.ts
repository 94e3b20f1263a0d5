/**
 * Parses Python expressions into the shared syntax tree. The grammar is wider than Python's: it also covers assignment
 * targets, slices and `match` patterns, and leaves out the rules that only reject programs.
 */
import type { Expression } from '../../syntax-tree.ts';
import {
  assign,
  each,
  either,
  fallback,
  join,
  list,
  member,
  name,
  named,
  opaque,
  sequence,
  spread,
  text,
} from '../../syntax-tree.ts';
import type { Token } from './tokens.ts';

/** From the loosest binding to the tightest. */
const PRECEDENCE = new Map(
  ['or', 'and', '< > == >= <= != in is not', '|', '^', '&', '<< >>', '+ -', '* / // % @', '**'].flatMap(
    (operators, level) => operators.split(' ').map((operator) => [operator, level] as const),
  ),
);
const COMPARISON = 2;
const POWER = 9;
const KEYWORDS = new Set(
  'and as assert async break class continue def del elif else except finally for from global if import in is nonlocal or pass raise return try while with'.split(
    ' ',
  ),
);

export class PythonSyntaxError extends SyntaxError {}

export class ExpressionParser {
  readonly #tokens: Token[];
  protected index = 0;
  /** The names that the current function has declared `global` or `nonlocal`. */
  protected outerNames = new Set<string>();

  constructor(tokens: Token[]) {
    this.#tokens = tokens;
  }

  protected peek(offset = 0): Token {
    return (this.#tokens[this.index + offset] ?? this.#tokens.at(-1)) as Token;
  }

  protected at(...texts: string[]): boolean {
    return texts.includes(this.peek().text);
  }

  protected accept(...texts: string[]): boolean {
    const isNext = this.at(...texts);
    if (isNext) this.index++;
    return isNext;
  }

  protected expect(expected: string): void {
    if (!this.accept(expected)) throw new PythonSyntaxError(`Expected ${expected}.`);
  }

  protected identifier(): string {
    const { type, text: word } = this.peek();
    if (type !== 'name') throw new PythonSyntaxError('Expected a name.');
    this.index++;
    return word;
  }

  protected startsExpression(): boolean {
    const { type, text: word } = this.peek();
    if (type === 'operator') return /^([-+~([{]|\*\*?|\.\.\.)$/.test(word);
    return type === 'name' ? !KEYWORDS.has(word) : type === 'string' || type === 'number';
  }

  /** Assigns `value` to an expression that turned out to be a target. */
  protected bind(target: Expression, value: Expression): Expression {
    if (target.kind === 'name') return assign(target.name, value, !this.outerNames.has(target.name));
    if (target.kind === 'member') return { kind: 'store', object: target.object, key: target.key, value };
    if (target.kind !== 'list') return sequence([target, value]);
    const whole = `#${this.index}.${target.parts.length}`;
    const parts = target.parts.map((part, index) =>
      part.kind === 'spread'
        ? this.bind(part.value, name(whole))
        : this.bind(part, member(name(whole), text(String(index)))),
    );
    return sequence([assign(whole, value), ...parts]);
  }

  /** One expression, or several that commas make into a tuple. */
  protected expressions(parseOne = () => this.expression()): Expression {
    const parts = [parseOne()];
    if (!this.at(',')) return parts[0] as Expression;
    while (this.accept(',') && this.startsExpression()) parts.push(parseOne());
    return list(parts);
  }

  /** The targets of `for`, which end before `in`. */
  protected targets(): Expression {
    return this.expressions(() => this.#binary(COMPARISON + 1));
  }

  protected expression(): Expression {
    if (this.accept('lambda')) {
      const { parameters, defaults } = this.parameters(':');
      return {
        kind: 'function',
        parameters,
        body: sequence([...defaults, { kind: 'return', value: this.expression() }]),
      };
    }
    if (this.accept('yield')) {
      const isDelegated = this.accept('from');
      const value = this.startsExpression() ? this.expressions() : text('');
      return { kind: 'return', value: isDelegated ? value : list([value]) };
    }
    let first = this.#binary(0);
    if (this.accept(':=')) return this.bind(first, this.expression());
    // In a pattern or a `with` statement.
    if (this.accept('as')) first = this.bind(this.#binary(COMPARISON + 1), first);
    if (!this.accept('if')) return first;
    const condition = this.expression();
    // A pattern's guard has no `else`.
    return sequence([condition, this.accept('else') ? either([first, this.expression()]) : first]);
  }

  /** Reads up to and including `closing`. `defaults` assigns each default value to its parameter. */
  protected parameters(closing: string): { parameters: string[]; defaults: Expression[] } {
    const parameters: string[] = [];
    const defaults: Expression[] = [];
    while (!this.accept(closing)) {
      const stars = this.at('*', '**') ? this.peek().text : '';
      this.accept('*', '**', '/');
      if (this.peek().type === 'name') {
        const parameter = this.identifier();
        parameters.push(stars + parameter);
        if (closing !== ':' && this.accept(':')) defaults.push(this.expression());
        if (this.accept('=')) defaults.push(assign(parameter, fallback(name(parameter), this.expression())));
      }
      if (!this.at(closing)) this.expect(',');
    }
    return { parameters, defaults };
  }

  /** Reads the contents of any kind of bracket, up to and including `closing`. */
  protected elements(closing: string): Expression[] {
    const parts: Expression[] = [];
    while (!this.accept(closing)) {
      const element = this.#element();
      parts.push(this.at('for', 'async') ? this.#comprehension(element) : element);
      if (!this.at(closing)) this.expect(',');
    }
    return parts;
  }

  /** An element, a keyword argument, a dictionary's entry or a slice. */
  #element(): Expression {
    if (this.peek().type === 'name' && this.peek(1).text === '=') {
      const label = this.identifier();
      this.index++;
      return named(label, this.expression());
    }
    const parts = this.at(':') ? [] : [this.expression()];
    if (!this.at(':')) return parts[0] as Expression;
    const isString = parts[0]?.kind === 'text' && this.peek(-1).type === 'string';
    while (this.accept(':')) if (this.startsExpression()) parts.push(this.expression());
    const [key, value] = parts;
    return isString && key?.kind === 'text' && value ? named(key.text, value) : sequence(parts);
  }

  #comprehension(element: Expression): Expression {
    const clauses: Expression[] = [];
    for (;;) {
      this.accept('async');
      if (this.accept('if')) clauses.push(this.#binary(0));
      else if (this.accept('for')) {
        const targets = this.targets();
        this.expect('in');
        clauses.push(this.bind(targets, each(this.#binary(0))));
      } else return sequence([...clauses, element]);
    }
  }

  #binary(minimum: number): Expression {
    const { start } = this.peek();
    let left = this.#unary();
    for (;;) {
      const operator = this.peek().text;
      const level = PRECEDENCE.get(operator);
      if (level === undefined || level < minimum) return left;
      this.index++;
      if (level === COMPARISON) this.accept(operator === 'not' ? 'in' : 'not');
      const right = this.#binary(level + 1);
      left = level === COMPARISON ? opaque([left, right]) : this.#combine(operator, left, right, start);
    }
  }

  #combine(operator: string, left: Expression, right: Expression, start: number): Expression {
    if (operator === 'or') return fallback(left, right);
    if (operator === 'and') return sequence([left, right]);
    if (operator === '|') return list([spread(left), spread(right)]);
    if (operator === '%')
      return this.#call(member(left, text('format')), right.kind === 'list' ? right.parts : [right], start);
    if (operator !== '+' && operator !== '/') return either([left, right]);
    // Kept flat, because a long chain would otherwise nest too deeply to analyze.
    const parts = left.kind === 'join' ? left.parts : [left];
    parts.push(...(operator === '/' ? [text('/'), right] : [right]));
    return join(parts);
  }

  #unary(): Expression {
    if (this.accept('not')) return opaque([this.#binary(COMPARISON)]);
    if (this.accept('*', '**')) return spread(this.#binary(COMPARISON + 1));
    if (this.accept('-', '+', '~')) return opaque([this.#binary(POWER)]);
    if (this.accept('await') && !this.startsExpression()) this.index--;
    const { start } = this.peek();
    let value = this.#atom();
    for (;;) {
      if (this.accept('.')) value = member(value, text(this.identifier()));
      else if (this.accept('(')) value = this.#call(value, this.elements(')'), start);
      else if (this.accept('[')) {
        const isSlice = this.at(':') || this.peek(1).text === ':' || this.peek(2).text === ':';
        const keys = this.elements(']');
        value = isSlice
          ? sequence([...keys, this.#call(name('slice'), [value], start)])
          : member(value, sequence(keys));
      } else return value;
    }
  }

  #call(callee: Expression, args: Expression[], start: number): Expression {
    return { kind: 'call', callee, args, span: { start, end: this.peek(-1).end } };
  }

  #atom(): Expression {
    const { type, text: word } = this.peek();
    if (type === 'string') return this.#strings();
    if (!this.startsExpression()) throw new PythonSyntaxError('Expected an expression.');
    // As in `x or lambda: 1`, which older versions accept in a comprehension's condition.
    if (word === 'lambda') return this.expression();
    this.index++;
    if (type === 'name') return word === 'None' ? text('') : name(word);
    if (word === '[' || word === '{') return list(this.elements(word === '[' ? ']' : '}'));
    if (word !== '(') return text(word);
    const parts = this.elements(')');
    return parts.length === 1 && parts[0] && this.peek(-2).text !== ',' ? parts[0] : list(parts);
  }

  #strings(): Expression {
    const parts: Expression[] = [];
    for (; this.peek().type === 'string'; this.index++) {
      for (const piece of this.peek().pieces ?? [])
        parts.push(typeof piece === 'string' ? text(piece) : new ExpressionParser(piece).#field());
    }
    return parts.length === 1 && parts[0] ? parts[0] : join(parts);
  }

  #field(): Expression {
    const value = this.expressions();
    this.accept('=');
    if (this.peek().type !== 'end') throw new PythonSyntaxError('Expected the end of the field.');
    return value;
  }
}
