/**
 * Parses Python into the shared syntax tree. It accepts all of Python 3, because a file that is valid but cannot be read
 * would be a place to hide code. After a syntax error it continues with the next line.
 */
import type { Expression, Parser } from '../syntax-tree.ts';
import { assign, EMPTY, each, join, member, named, opaque, sequence, text } from '../syntax-tree.ts';
import { ExpressionParser, PythonSyntaxError } from './python/expressions.ts';
import { Tokenizer } from './python/tokens.ts';

/** With a source encoding such as UTF-7, Python would run different code from the code that is analyzed here. */
const UNSUPPORTED_ENCODING =
  /^(?:.*\n)?[ \t]*#.*?coding[:=][ \t]*(?!utf[-_]?8|(us-)?ascii|latin|iso[-_]?8859|(cp|windows-)125|koi8)\w/i;
const AUGMENTED_ASSIGNMENT = /^([-+*/%@&|^]|\*\*|\/\/|<<|>>)=$/;
const BLOCK_KEYWORDS = ['if', 'elif', 'else', 'while', 'try', 'except', 'finally', 'with'];

/** In a class's body, an assignment defines a member. */
function toMember(statement: Expression): Expression[] {
  if (statement.kind === 'statement') return toMember(statement.body);
  if (statement.kind === 'sequence') return statement.parts.flatMap(toMember);
  return [statement.kind === 'assign' ? named(statement.name, statement.value) : statement];
}

class StatementParser extends ExpressionParser {
  errorAt?: number;

  /** Reads the statements that are indented by more than `outer`. */
  block(outer: number): Expression {
    const statements: Expression[] = [];
    while (this.peek().indent > outer) {
      const { start } = this.peek();
      try {
        const body = this.#statement();
        statements.push({ kind: 'statement', body, span: { start, end: this.peek(-1).end } });
      } catch (error) {
        if (!(error instanceof PythonSyntaxError)) throw error;
        this.errorAt ??= this.peek().type === 'end' ? start : this.peek().start;
        while (!this.#acceptLineEnd()) this.index++;
      }
    }
    return sequence(statements);
  }

  #acceptLineEnd(): boolean {
    const { type } = this.peek();
    if (type === 'newline') this.index++;
    return type === 'newline' || type === 'end';
  }

  #statement(): Expression {
    const { indent } = this.peek();
    if (this.accept('@')) return this.#simpleStatements();
    this.accept('async');
    if (this.accept('def')) return this.#function(indent);
    if (this.accept('class')) return this.#class(indent);
    if (this.accept('for')) {
      const targets = this.targets();
      this.expect('in');
      return opaque([this.bind(targets, each(this.expressions())), this.#body(indent)]);
    }
    if (!this.at(...BLOCK_KEYWORDS) && !this.#startsMatchBlock()) return this.#simpleStatements();
    this.index++;
    return opaque([this.at(':') ? EMPTY : this.expressions(), this.#body(indent)]);
  }

  /** `match` and `case` are also ordinary names. They start a block only if an expression and a colon follow. */
  #startsMatchBlock(): boolean {
    if (!this.at('match', 'case')) return false;
    const saved = this.index++;
    try {
      this.expressions();
      return this.at(':');
    } catch (error) {
      if (!(error instanceof PythonSyntaxError)) throw error;
      return false;
    } finally {
      this.index = saved;
    }
  }

  #body(indent: number): Expression {
    this.expect(':');
    return this.#acceptLineEnd() ? this.block(indent) : this.#simpleStatements();
  }

  #function(indent: number): Expression {
    const functionName = this.identifier();
    if (this.accept('[')) this.parameters(']');
    this.expect('(');
    const { parameters, defaults } = this.parameters(')');
    if (this.accept('->')) defaults.push(this.expression());
    const receiver = /^(self|cls)$/.test(parameters[0] ?? '') ? parameters.shift() : undefined;
    const enclosing = this.outerNames;
    this.outerNames = new Set();
    const body = sequence([...defaults, this.#body(indent)]);
    this.outerNames = enclosing;
    return assign(functionName, { kind: 'function', parameters, receiver, body });
  }

  #class(indent: number): Expression {
    const className = this.identifier();
    if (this.accept('[')) this.parameters(']');
    const bases = this.accept('(') ? this.elements(')') : [];
    return assign(className, { kind: 'class', bases, members: toMember(this.#body(indent)) });
  }

  #simpleStatements(): Expression {
    const statements = [this.#simpleStatement()];
    while (!this.#acceptLineEnd()) {
      this.expect(';');
      if (this.peek().type !== 'newline' && this.peek().type !== 'end') statements.push(this.#simpleStatement());
    }
    return sequence(statements);
  }

  #simpleStatement(): Expression {
    if (this.accept('pass', 'break', 'continue')) return EMPTY;
    if (this.at('import', 'from')) return this.#import();
    if (this.accept('return'))
      return { kind: 'return', value: this.startsExpression() ? this.expressions() : text('') };
    if (this.accept('global', 'nonlocal')) {
      do this.outerNames.add(this.identifier());
      while (this.accept(','));
      return EMPTY;
    }
    if (this.accept('raise', 'assert', 'del')) {
      const value = this.startsExpression() ? this.expressions() : EMPTY;
      return opaque([value, this.accept('from') ? this.expression() : EMPTY]);
    }
    if (this.at('type') && this.peek(1).type === 'name' && ['=', '['].includes(this.peek(2).text)) {
      this.index += 2;
      if (this.accept('[')) this.parameters(']');
      this.expect('=');
    }
    return this.#assignment();
  }

  #assignment(): Expression {
    const chain = [this.expressions()];
    const annotations = this.accept(':') ? [this.expression()] : [];
    const operator = this.peek().text;
    if (AUGMENTED_ASSIGNMENT.test(operator) && chain[0]) {
      this.index++;
      return this.bind(chain[0], join([chain[0], ...(operator === '/=' ? [text('/')] : []), this.expressions()]));
    }
    while (this.accept('=')) chain.push(this.expressions());
    return sequence([...annotations, chain.reduceRight((value, target) => this.bind(target, value))]);
  }

  #dottedName(): string {
    let dotted = '';
    while (this.at('.', '...') || (this.peek().type === 'name' && !this.at('import') && /(^|\.)$/.test(dotted))) {
      dotted += this.peek().text;
      this.index++;
    }
    return dotted;
  }

  #import(): Expression {
    const from: Expression | undefined = this.accept('from') ? { kind: 'module', name: this.#dottedName() } : undefined;
    this.expect('import');
    if (from && this.accept('*')) return assign('*', from);
    const isBracketed = this.accept('(');
    const bindings: Expression[] = [];
    do {
      if (this.at(')')) break;
      const dotted = this.#dottedName();
      const alias = this.accept('as') ? this.identifier() : undefined;
      const module = alias ? dotted : dotted.replace(/\..*/, '');
      bindings.push(assign(alias ?? module, from ? member(from, text(dotted)) : { kind: 'module', name: module }));
    } while (this.accept(','));
    if (isBracketed) this.expect(')');
    return sequence(bindings);
  }
}

export const parse: Parser = (rawSource) => {
  // Python also ends a line, and therefore a comment, at a lone CR.
  const source = rawSource.replaceAll('\r', '\n');
  const tokenizer = new Tokenizer(source);
  const parser = new StatementParser(tokenizer.read());
  const body = parser.block(-1);
  return {
    body,
    errorAt: UNSUPPORTED_ENCODING.test(source.slice(0, 1000)) ? 0 : (tokenizer.errorAt ?? parser.errorAt),
  };
};
