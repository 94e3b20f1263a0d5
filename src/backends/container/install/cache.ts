/** What installs have made, in the state folder. An archive is only ever copied there and read back, never unpacked. */

import { hash, randomUUID } from 'node:crypto';
import { createReadStream, createWriteStream } from 'node:fs';
import { mkdir, readFile, rename, rm, stat, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { setTimeout } from 'node:timers/promises';
import { causeOf, codeOf, SandboxError } from '../../../errors.ts';
import { parseJson } from '../../../json.ts';
import { MB } from '../../../units.ts';
import type { Archive } from '../container.ts';

const TOUCH_MS = 2000;
const STALE_MS = 15_000;

/** One record, with or without an archive, that is made once however many calls and processes want it. */
export class CacheEntry<Facts> {
  readonly #folder: string;
  readonly #base: string;

  /** `key` is all that the entry depends on. */
  constructor(state: string, key: unknown[]) {
    this.#folder = join(state, 'dependencies');
    this.#base = join(this.#folder, hash('sha256', JSON.stringify(key)));
  }

  /** The record is written last, so where there is one, its archive is whole. */
  read(): Promise<Facts | undefined> {
    return readFile(`${this.#base}.json`, 'utf8')
      .then(parseJson)
      .catch(() => undefined);
  }

  async archive(): Promise<Archive | undefined> {
    const path = `${this.#base}.tar`;
    const stats = await stat(path).catch(() => undefined);
    const chunks = {
      [Symbol.asyncIterator]: () => createReadStream(path, { highWaterMark: MB })[Symbol.asyncIterator](),
    };
    return stats && { bytes: stats.size, chunks };
  }

  /** `make` is given the function that keeps an archive. `isDone` says whether another call has just done the work. */
  async fill(
    signal: AbortSignal,
    isDone: () => Promise<unknown>,
    make: (keep: (tar: Readable) => Promise<void>) => Promise<Facts>,
  ): Promise<void> {
    await using _lock = await this.#lock(signal);
    if (await isDone()) return;
    const facts = await make((tar) => this.#write('tar', tar));
    await this.#write('json', Readable.from([JSON.stringify(facts)]));
  }

  async #write(extension: string, content: Readable): Promise<void> {
    const draft = join(`${this.#base}.lock`, randomUUID());
    await pipeline(content, createWriteStream(draft, { mode: 0o600 })).catch(unusable);
    await rename(draft, `${this.#base}.${extension}`);
  }

  /** The lock is a folder that its holder keeps touching. It holds the drafts, so they go when a dead one is cleared. */
  async #lock(signal: AbortSignal): Promise<AsyncDisposable> {
    const lock = `${this.#base}.lock`;
    const clear = () => rm(lock, { recursive: true, force: true });
    await mkdir(this.#folder, { recursive: true, mode: 0o700 }).catch(unusable);
    while (
      await mkdir(lock).then(
        () => false,
        (error) => codeOf(error) === 'EEXIST' || unusable(error),
      )
    ) {
      const held = await stat(lock).catch(() => undefined);
      if (held && Date.now() - held.mtimeMs > STALE_MS) await clear();
      await setTimeout(100);
      signal.throwIfAborted();
    }
    const touching = setInterval(() => utimes(lock, new Date(), new Date()).catch(() => {}), TOUCH_MS);
    return {
      async [Symbol.asyncDispose]() {
        clearInterval(touching);
        await clear();
      },
    };
  }
}

function unusable(error: unknown): never {
  const message = `The state folder cannot keep the skill's dependencies: ${causeOf(error)}.`;
  throw new SandboxError(
    'BACKEND_UNAVAILABLE',
    message,
    'Set SANDBOX_STATE to a folder that the sandbox can write to.',
  );
}
