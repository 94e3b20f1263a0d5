/** The process that looks at a skill's files, so that no parser or pattern ever meets them in the host. */

import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { parseJson } from '../../json.ts';
import { PACKAGE_ROOT } from '../../paths.ts';
import type { ReadingLimits } from './limits.ts';
import { type Answer, answer, type Job } from './protocol.ts';

const READER_FOLDER = join(PACKAGE_ROOT, 'dist', 'reader');

export interface Outcome {
  answer?: Answer;
  /** Why the last answer never came. The process is of no more use then. */
  failure?: string;
}

export class ReaderProcess implements Disposable {
  readonly #child;
  readonly #limits: ReadingLimits;
  #unread = '';
  #current?: { answer?: Answer; end: (failure?: string) => void };
  #failure?: string;

  constructor(limits: ReadingLimits) {
    this.#limits = limits;
    const flags = ['--permission', `--allow-fs-read=${READER_FOLDER}`, '--disallow-code-generation-from-strings'];
    const heap = `--max-old-space-size=${limits.heapMegabytes}`;
    this.#child = spawn(process.execPath, [...flags, heap, join(READER_FOLDER, 'main.js')], {
      env: {},
      cwd: '/',
      stdio: ['pipe', 'pipe', 'ignore'],
    });
    this.#child.on('error', () => this.#fail('the reader could not be started'));
    this.#child.on('close', () => this.#fail('the reader stopped, most likely for lack of memory'));
    // A process that could not be started for lack of descriptors has no streams. A broken pipe ends in `close`.
    this.#child.stdin?.on('error', () => {});
    this.#child.stdout?.setEncoding('utf8').on('data', (chunk: string) => this.#receive(chunk));
  }

  async read(job: Job, bytes: Buffer, signal: AbortSignal): Promise<Outcome> {
    if (this.#failure) return { failure: this.#failure };
    const { promise, resolve } = Promise.withResolvers<string | undefined>();
    this.#current = { end: resolve };
    const { fileMs } = this.#limits;
    const deadline = setTimeout(() => this.#fail(`reading it took more than ${fileMs / 1000} s`), fileMs);
    const cancel = () => this.#fail('the review was canceled');
    signal.addEventListener('abort', cancel);

    const header = Buffer.from(`....${JSON.stringify(job)}`);
    header.writeUInt32BE(header.length - 4);
    this.#child.stdin?.write(Buffer.concat([header, bytes]));
    const failure = await promise;

    clearTimeout(deadline);
    signal.removeEventListener('abort', cancel);
    return { answer: this.#current.answer, failure };
  }

  #receive(chunk: string): void {
    if (this.#failure || !this.#current) return;
    const lines = `${this.#unread}${chunk}`.split('\n');
    this.#unread = lines.pop() ?? '';
    try {
      if (this.#unread.length > this.#limits.answerBytes) throw new RangeError('The answer is too long.');
      for (const line of lines) {
        this.#current.answer = answer.parse(parseJson(line));
        if (this.#current.answer.isLast) this.#current.end();
      }
    } catch {
      this.#fail("the reader's answer was not valid");
    }
  }

  #fail(why: string): void {
    this.#failure ??= why;
    this.#child.kill('SIGKILL');
    this.#current?.end(this.#failure);
  }

  [Symbol.dispose](): void {
    this.#fail('the reader was closed');
  }
}
