/** The little of a program that matters for following data. Each parser reduces its language to this. */
import type { Span } from './file-report.ts';

export type Language = 'javascript' | 'python' | 'shell';

export type Expression =
  | { kind: 'text'; text: string }
  | { kind: 'name'; name: string }
  | { kind: 'module'; name: string }
  | { kind: 'member'; of: Expression; key: Expression }
  | { kind: 'call'; callee: Expression; args: Expression[]; at: Span }
  /** A keyword argument, or an object's property. */
  | { kind: 'named'; name: string; value: Expression }
  /** Its parts, one after another in a string. */
  | { kind: 'join'; parts: Expression[] }
  /** An array, and also any syntax with no kind of its own. */
  | { kind: 'list'; parts: Expression[] }
  /** The first part that has a value. */
  | { kind: 'fallback'; parts: Expression[] }
  | { kind: 'assign'; name: string; value: Expression; declares: boolean }
  | { kind: 'store'; of: Expression; key: Expression; value: Expression }
  | FunctionExpression
  | { kind: 'return'; value: Expression }
  /** A shell's command. Its value is what it prints. */
  | { kind: 'command'; words: Expression[]; at: Span }
  | { kind: 'pipe'; parts: Expression[] }
  | { kind: 'redirect'; body: Expression; reads: Expression[]; writes: Expression[]; at: Span };

export interface FunctionExpression {
  kind: 'function';
  parameters: string[];
  body: Expression;
}

export interface Program {
  body: Expression;
  /** Where the first part is that the parser had to skip. */
  errorAt?: number;
  /** Reads of the environment that the syntax alone shows. */
  variables?: { name: string; hasDefault: boolean }[];
}

/** `path` is empty for code that was in a string. */
export type Parser = (source: string, path: string) => Program;

export const text = (value: string): Expression => ({ kind: 'text', text: value });
export const name = (value: string): Expression => ({ kind: 'name', name: value });
export const list = (parts: Expression[]): Expression => ({ kind: 'list', parts });
export const join = (parts: Expression[]): Expression => ({ kind: 'join', parts });
export const member = (of: Expression, key: Expression): Expression => ({ kind: 'member', of, key });

export const assign = (target: string, value: Expression, declares = true): Expression => ({
  kind: 'assign',
  name: target,
  value,
  declares,
});

export const fallback = (first: Expression, second: Expression): Expression => ({
  kind: 'fallback',
  parts: [first, second].flatMap((part) => (part.kind === 'fallback' ? part.parts : [part])),
});

export const EMPTY = list([]);
