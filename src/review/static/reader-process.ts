/**
 * The host's handle on the jailed process that analyzes a skill's files. Parsers and regular expressions run there, so
 * that a hostile file cannot hang or exploit the host.
 */
import { addAbortListener, once } from 'node:events';
import {
  describeStartFailure,
  type JailSelector,
  type JailSetting,
  requireConfined,
} from '../../backends/isolate/jail.ts';
import { type JailedProcess, keepHostAlive, spawnJailed } from '../../backends/isolate/spawn.ts';
import { getErrorMessage } from '../../errors.ts';
import { parseJson } from '../../json.ts';
import type { ReaderLimits } from './limits.ts';
import { type ReadRequest, type ReadResponse, responseSchema, type SharedFile } from './protocol.ts';

const START_TIMEOUT_MS = 30_000;

export interface ReaderJail {
  jails: JailSelector;
  setting: JailSetting;
}

async function waitUntilJailed(spawned: JailedProcess): Promise<void> {
  using _deadline = setTimeout(() => spawned.kill(), START_TIMEOUT_MS);
  const greeting = once(spawned.socket, 'data').catch(() => spawned.exited);
  const [hasGreeted, pid] = await Promise.all([Promise.race([greeting, spawned.exited]), spawned.pid]);
  if (!hasGreeted || !pid) throw new Error(describeStartFailure(spawned));
  requireConfined(spawned, pid);
}

export interface ReadOutcome {
  response?: ReadResponse;
  /** Why the final response never arrived. After a failure the process is dead and must be replaced. */
  failure?: string;
}

export class ReaderProcess implements Disposable {
  readonly #spawned: JailedProcess;
  readonly #limits: ReaderLimits;
  #partialLine = '';
  #current?: { response?: ReadResponse; end: (failure?: string) => void };
  #failure?: string;

  /** Throws a `SandboxError` if no reader can be started in the jail that the setting asks for. */
  static async start(limits: ReaderLimits, { jails, setting }: ReaderJail): Promise<ReaderProcess> {
    const nodeFlags = ['--disallow-code-generation-from-strings', `--max-old-space-size=${limits.heapMegabytes}`];
    for (;;) {
      const spawned = spawnJailed({ dir: 'reader', nodeFlags }, jails.choose(setting));
      keepHostAlive(spawned);
      try {
        await waitUntilJailed(spawned);
        jails.recordSuccess(spawned);
        return new ReaderProcess(limits, spawned);
      } catch (error) {
        spawned.kill();
        jails.recordFailure(spawned, getErrorMessage(error));
      }
    }
  }

  private constructor(limits: ReaderLimits, spawned: JailedProcess) {
    this.#limits = limits;
    this.#spawned = spawned;
    spawned.exited.then(() => this.#fail('the reader stopped, most likely for lack of memory'));
    spawned.socket.setEncoding('utf8').on('data', (chunk: string) => this.#receive(chunk));
  }

  async read(request: ReadRequest, bytes: Buffer, signal: AbortSignal): Promise<ReadOutcome> {
    if (this.#failure) return { failure: this.#failure };
    const { promise, resolve } = Promise.withResolvers<string | undefined>();
    this.#current = { end: resolve };
    const { fileMs } = this.#limits;
    using _deadline = setTimeout(() => this.#fail(`reading it took more than ${fileMs / 1000} s`), fileMs);
    using _cancel = addAbortListener(signal, () => this.#fail('the review was canceled'));
    this.#send(request, bytes);
    const failure = await promise;
    return { response: this.#current.response, failure };
  }

  share(path: string, bytes: Buffer): void {
    this.#send({ sharedPath: path, length: bytes.length }, bytes);
  }

  #send(message: ReadRequest | SharedFile, bytes: Buffer): void {
    const header = Buffer.from(`....${JSON.stringify(message)}`);
    header.writeUInt32BE(header.length - 4);
    this.#spawned.socket.write(Buffer.concat([header, bytes]));
  }

  #receive(chunk: string): void {
    if (this.#failure || !this.#current) return;
    const lines = `${this.#partialLine}${chunk}`.split('\n');
    this.#partialLine = lines.pop() ?? '';
    try {
      if (this.#partialLine.length > this.#limits.responseBytes) throw new RangeError('The response is too long.');
      for (const line of lines) {
        this.#current.response = responseSchema.parse(parseJson(line));
        if (this.#current.response.isLast) this.#current.end();
      }
    } catch {
      this.#fail("the reader's response was not valid");
    }
  }

  #fail(reason: string): void {
    if (!this.#failure) this.#spawned.kill();
    this.#failure ??= reason;
    this.#current?.end(this.#failure);
  }

  [Symbol.dispose](): void {
    this.#fail('the reader was closed');
  }
}
