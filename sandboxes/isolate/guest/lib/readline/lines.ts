/** The base class of both `readline.Interface` classes. A skill has no terminal, so there is no editing or history. */
import EventEmitter from 'node:events';
import type { ReadLineOptions } from 'node:readline';
import type { Readable } from 'node:stream';
import { StringDecoder } from 'node:string_decoder';
import { nextTick, notProvided, now } from '../../core/api.ts';
import { iterateEvents } from '../events.ts';
import { codedError, validateAbortSignal } from '../support/errors.ts';
import type { Output } from './cursor.ts';

type Options = Omit<ReadLineOptions, 'input' | 'output'> & { input: Readable; output?: Output };
export type Arguments = [options: Options | Readable, output?: Output, completer?: unknown, terminal?: boolean];

const LINE_END = /\r\n|[\n\r\u2028\u2029]/;

export class Lines extends EventEmitter {
  readonly input: Readable;
  readonly output: Output | undefined;
  readonly terminal = false;
  readonly crlfDelay: number;
  readonly history: string[] = [];
  readonly line = '';
  declare paused?: boolean;
  declare closed?: boolean;
  readonly #decoder = new StringDecoder('utf8');
  #prompt: string;
  #partial = '';
  /** When the last chunk ended in a carriage return. A line feed that follows soon belongs to the same line break. */
  #carriageReturnAt: number | undefined;
  #question: { answer: (line: string) => void; previousPrompt: string } | undefined;
  #iterator: AsyncIterator<string> | undefined;

  constructor(...[first, output, , terminal]: Arguments) {
    super();
    const options = (Object(first).input ? first : { input: first, output, terminal }) as Options;
    const { input, signal } = options;
    if (options.terminal ?? options.output?.isTTY) throw notProvided('A terminal for readline');
    validateAbortSignal('options.signal', signal);
    this.input = input;
    this.output = options.output;
    this.crlfDelay = Math.max(100, options.crlfDelay || 0);
    this.#prompt = options.prompt ?? '> ';

    const listeners = Object.entries({
      data: (chunk: Buffer) => this.#onData(chunk),
      error: (error: unknown) => this.emit('error', error),
      end: () => {
        if (this.#partial) this.emit('line', this.#partial);
        this.close();
      },
    });
    for (const [name, listener] of listeners) input.on(name, listener);
    this.once('close', () => {
      for (const [name, listener] of listeners) input.removeListener(name, listener);
    });
    if (signal?.aborted) nextTick(() => this.close());
    else signal?.addEventListener('abort', () => this.close(), { once: true });
    input.resume();
  }

  setPrompt(prompt: string): void {
    this.#prompt = prompt;
  }

  getPrompt(): string {
    return this.#prompt;
  }

  prompt(): void {
    if (this.paused) this.resume();
    this.output?.write(this.#prompt);
  }

  /** Processes `data` as if it had come from the input stream. */
  write(data?: string | Buffer | null): void {
    this.#assertOpen();
    if (this.paused) this.resume();
    if (data !== undefined) this.#onData(data as Buffer);
  }

  pause(): this | undefined {
    return this.#setPaused(true, 'pause');
  }

  resume(): this | undefined {
    return this.#setPaused(false, 'resume');
  }

  close(): void {
    if (this.closed) return;
    this.pause();
    this.closed = true;
    this.emit('close');
  }

  [Symbol.dispose](): void {
    this.close();
  }

  [Symbol.asyncIterator](): AsyncIterator<string> {
    const options = { close: ['close'], highWaterMark: 1024 };
    this.#iterator ??= iterateEvents(this, 'line', options, ([line]) => line as string);
    return this.#iterator;
  }

  /** Passes the next line to `answer` instead of emitting it. If a question is pending, only repeats its prompt. */
  protected ask(query: string, answer: (line: string) => void, signal?: AbortSignal, aborted?: () => void): void {
    this.#assertOpen();
    const cancel = () => {
      if (this.#endQuestion()) this.output?.write('\r\n');
      aborted?.();
    };
    signal?.addEventListener('abort', cancel, { once: true });
    if (!this.#question) {
      const answered = (line: string) => {
        signal?.removeEventListener('abort', cancel);
        answer(line);
      };
      this.#question = { answer: answered, previousPrompt: this.#prompt };
      this.#prompt = query;
    }
    this.prompt();
  }

  #endQuestion(): ((line: string) => void) | undefined {
    const question = this.#question;
    this.#question = undefined;
    this.#prompt = question?.previousPrompt ?? this.#prompt;
    return question?.answer;
  }

  #assertOpen(): void {
    if (this.closed) throw codedError(Error, 'ERR_USE_AFTER_CLOSE', 'readline was closed');
  }

  #setPaused(paused: boolean, action: 'pause' | 'resume'): this | undefined {
    this.#assertOpen();
    if (Boolean(this.paused) === paused) return undefined;
    this.input[action]();
    this.paused = paused;
    this.emit(action);
    return this;
  }

  #onData(chunk: Buffer): void {
    let text = this.#decoder.write(chunk);
    if (
      this.#carriageReturnAt !== undefined &&
      text.startsWith('\n') &&
      now() - this.#carriageReturnAt <= this.crlfDelay
    )
      text = text.slice(1);
    this.#carriageReturnAt = text.endsWith('\r') ? now() : undefined;
    const lines = text.split(LINE_END);
    lines[0] = this.#partial + lines[0];
    this.#partial = lines.pop() ?? '';
    for (const line of lines) {
      const answer = this.#endQuestion();
      if (answer) answer(line);
      else this.emit('line', line);
    }
  }
}
