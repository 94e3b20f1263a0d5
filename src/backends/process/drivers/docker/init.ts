/** The host's end of the connection to a container's init process, `sandboxes/docker/init.sh`. */
import { createInterface } from 'node:readline';
import type { Duplex } from 'node:stream';
import type { Archive } from '../../../../packages/cache.ts';
import type { UsageSample } from '../../driver.ts';

/** A limit that the kernel does not enforce is NaN, or larger than what was asked for. */
export interface Measurement extends UsageSample {
  maxMemory: number;
  maxTasks: number;
}

/** The init process exits after a minute without input. */
const HEARTBEAT_INTERVAL_MS = 10_000;

/** Takes one request at a time. If the container is lost, a request never settles. */
export class InitProcess {
  readonly #stdio: Duplex;
  #onReply: ((line: string) => void) | undefined;

  constructor(stdio: Duplex) {
    this.#stdio = stdio;
    createInterface({ input: stdio })
      .on('error', () => {})
      .on('line', (line) => this.#onReply?.(line));
    const heartbeat = setInterval(() => {
      if (stdio.destroyed) clearInterval(heartbeat);
      // A heartbeat in the middle of an archive would corrupt it.
      else if (!this.#onReply) stdio.write('\n');
    }, HEARTBEAT_INTERVAL_MS).unref();
  }

  /** `atRoot` is sent as one file, since tar is told to read on after the end of an archive. */
  async load(dependencies: Archive | undefined, atRoot: Archive[]): Promise<void> {
    const line = `load ${dependencies?.bytes ?? 0} ${atRoot.reduce((sum, { bytes }) => sum + bytes, 0)}`;
    await this.#request(line, dependencies ? [dependencies, ...atRoot] : atRoot);
  }

  async measure(): Promise<Measurement> {
    const [cpuNs, memoryBytes, maxMemory, maxTasks] = (await this.#request('measure')).split(' ');
    return {
      cpuMs: Number(cpuNs) / 1e6,
      memoryBytes: Number(memoryBytes),
      maxMemory: Number(maxMemory),
      maxTasks: Number(maxTasks),
    };
  }

  async #request(line: string, archives: Archive[] = []): Promise<string> {
    const { promise, resolve } = Promise.withResolvers<string>();
    this.#onReply = resolve;
    // The engine may have passed on the body of the request to attach, which does not end its line.
    this.#stdio.write(`\n${line}\n`);
    for (const { chunks } of archives) {
      for await (const chunk of chunks)
        if (!this.#stdio.destroyed) await new Promise((written) => this.#stdio.write(chunk, written));
    }
    const reply = await promise;
    this.#onReply = undefined;
    return reply;
  }
}
