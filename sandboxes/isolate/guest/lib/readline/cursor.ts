/** The `readline` functions that write ANSI cursor sequences, which scripts use even without a terminal. */
import { nextTick } from '../../core/api.ts';
import {
  type Callback,
  codedError,
  invalidTypeError,
  invalidValueError,
  validateFunction,
  validateInteger,
} from '../support/errors.ts';

export interface Output {
  write(text: string, done?: Callback): boolean;
  isTTY?: boolean;
}

const CSI = '\x1b[';
const moveSequence = (n: number, backward: string, forward: string) =>
  n ? `${CSI}${Math.abs(n)}${n < 0 ? backward : forward}` : '';
const cursorToSequence = (x: number, y?: unknown) =>
  typeof y === 'number' ? `${CSI}${y + 1};${x + 1}H` : `${CSI}${x + 1}G`;
const moveCursorSequence = (dx: number, dy: number) => moveSequence(dx, 'D', 'C') + moveSequence(dy, 'A', 'B');
const clearLineSequence = (direction: number) => `${CSI}${direction < 0 ? 1 : direction > 0 ? 0 : 2}K`;
const CLEAR_DOWN = `${CSI}0J`;

function send(output: Output | null | undefined, text: string, done?: Callback): boolean {
  if (done !== undefined) validateFunction('callback', done);
  if (output && text) return output.write(text, done);
  if (done) nextTick(() => done(null));
  return true;
}

export const cursor = {
  cursorTo(output: Output, x?: number, y?: number | Callback, done?: Callback): boolean {
    if (Number.isNaN(x)) throw invalidValueError('x', x);
    if (Number.isNaN(y)) throw invalidValueError('y', y);
    if (output && typeof x !== 'number' && typeof y === 'number')
      throw codedError(TypeError, 'ERR_INVALID_CURSOR_POS', 'Cannot set cursor row without setting its column');
    return send(output, typeof x === 'number' ? cursorToSequence(x, y) : '', typeof y === 'function' ? y : done);
  },
  moveCursor: (output: Output, dx: number, dy: number, done?: Callback) =>
    send(output, moveCursorSequence(dx, dy), done),
  clearLine: (output: Output, direction: number, done?: Callback) => send(output, clearLineSequence(direction), done),
  clearScreenDown: (output: Output, done?: Callback) => send(output, CLEAR_DOWN, done),
};

const validateSignedInteger = (name: string, value: unknown) => validateInteger(name, value, Number.MIN_SAFE_INTEGER);

/** Buffers cursor sequences until `commit` is called. */
export class Readline {
  readonly #output: Output;
  readonly #autoCommit: boolean;
  #pending = '';

  constructor(output: Output, options?: { autoCommit?: boolean }) {
    if (typeof output?.write !== 'function') throw invalidTypeError('stream', 'an instance of Writable', output);
    this.#output = output;
    this.#autoCommit = options?.autoCommit === true;
  }

  cursorTo(x: number, y?: number): this {
    validateSignedInteger('x', x);
    if (y !== undefined && y !== null) validateSignedInteger('y', y);
    return this.#add(cursorToSequence(x, y));
  }

  moveCursor(dx: number, dy: number): this {
    if (!dx && !dy) return this;
    return this.#add(moveCursorSequence(validateSignedInteger('dx', dx), validateSignedInteger('dy', dy)));
  }

  clearLine(direction: number): this {
    return this.#add(clearLineSequence(validateInteger('dir', direction, -1, 1)));
  }

  clearScreenDown(): this {
    return this.#add(CLEAR_DOWN);
  }

  commit(): Promise<unknown> {
    const text = this.#pending;
    this.#pending = '';
    return new Promise((resolve) => this.#output.write(text, resolve));
  }

  rollback(): this {
    this.#pending = '';
    return this;
  }

  #add(text: string): this {
    if (this.#autoCommit) nextTick(() => this.#output.write(text));
    else this.#pending += text;
    return this;
  }
}
