/** A minimal syntax tree with only what the data-flow analysis needs. Each parser converts its language to it. */
import type { Span } from './file-report.ts';

export type Language = 'javascript' | 'python' | 'shell';

export type Expression =
  | { kind: 'text'; text: string }
  | { kind: 'name'; name: string }
  | { kind: 'module'; name: string }
  | { kind: 'member'; object: Expression; key: Expression }
  | { kind: 'call'; callee: Expression; args: Expression[]; span: Span }
  /** A keyword argument, or an object's property. */
  | { kind: 'named'; name: string; value: Expression }
  /** `...a`, `*a`, `**a` or `"${a[@]}"`, among arguments or elements. */
  | { kind: 'spread'; value: Expression }
  /** Any one element of a collection, as in a loop. */
  | { kind: 'each'; value: Expression }
  /** String concatenation. */
  | { kind: 'join'; parts: Expression[] }
  /** An array, or any other syntax whose children only need to be visited. */
  | { kind: 'list'; parts: Expression[] }
  /** Evaluates to its last part. */
  | { kind: 'sequence'; parts: Expression[] }
  /** Gives a location to what happens outside any call, such as reading a variable. */
  | { kind: 'statement'; body: Expression; span: Span }
  /** The branches of a conditional expression. */
  | { kind: 'either'; parts: Expression[] }
  /** `a || b`, `a or b`, `${a:-b}`: evaluates to the first part that has a value. */
  | { kind: 'fallback'; parts: Expression[] }
  | { kind: 'assign'; name: string; value: Expression; declares: boolean }
  /** An assignment to a property. */
  | { kind: 'store'; object: Expression; key: Expression; value: Expression }
  | FunctionExpression
  /** Its `named` members are its methods and attributes. */
  | { kind: 'class'; bases: Expression[]; members: Expression[] }
  | { kind: 'return'; value: Expression }
  /** A shell command. It evaluates to its output. */
  | { kind: 'command'; words: Expression[]; span: Span }
  | { kind: 'pipe'; parts: Expression[] }
  | { kind: 'redirect'; body: Expression; reads: Expression[]; writes: Expression[]; takesOutput: boolean; span: Span };

export interface FunctionExpression {
  kind: 'function';
  /** A name that starts with `*` or `**` collects the remaining arguments, as in Python. */
  parameters: string[];
  /** The name by which a method refers to its object. */
  receiver?: string;
  body: Expression;
}

export interface Program {
  body: Expression;
  /** The offset of the first syntax error that the parser skipped. */
  errorAt?: number;
  /** Environment variable reads that the parser finds without data-flow analysis (shell only). */
  variables?: { name: string; hasDefault: boolean }[];
}

/** `path` is empty for code that was embedded in a string. */
export type Parser = (source: string, path: string) => Program;

export const text = (value: string): Expression => ({ kind: 'text', text: value });
export const name = (value: string): Expression => ({ kind: 'name', name: value });
export const list = (parts: Expression[]): Expression => ({ kind: 'list', parts });
export const join = (parts: Expression[]): Expression => ({ kind: 'join', parts });
export const sequence = (parts: Expression[]): Expression => ({ kind: 'sequence', parts });
/** Code whose value says nothing about its parts, such as a comparison or a block. */
export const opaque = (parts: Expression[]): Expression => sequence([...parts, sequence([])]);
export const either = (parts: Expression[]): Expression => ({ kind: 'either', parts });
export const each = (value: Expression): Expression => ({ kind: 'each', value });
export const spread = (value: Expression): Expression => ({ kind: 'spread', value });
export const named = (label: string, value: Expression): Expression => ({ kind: 'named', name: label, value });
export const member = (object: Expression, key: Expression): Expression => ({ kind: 'member', object, key });

/** Parsers store intermediate values in variables whose names start with `#`. */
export function assign(target: string, value: Expression, declares = true): Expression {
  return { kind: 'assign', name: target, value, declares };
}

export function fallback(first: Expression, second: Expression): Expression {
  return { kind: 'fallback', parts: [first, second].flatMap((part) => (part.kind === 'fallback' ? part.parts : part)) };
}

export const EMPTY = list([]);
