/** Implements `fs.opendir`. The directory is listed once, when it is opened. */
import { nextTick } from '../../core/api.ts';
import { codedError } from '../support/errors.ts';
import { readdir } from './directories.ts';
import { withSystemErrors } from './errors.ts';
import { parseOptions } from './options.ts';
import { toPathString } from './paths.ts';

type Callback = (error: unknown, value?: unknown) => void;

function toPromiseOrCallback<Value>(fn: () => Value, callback: Callback | undefined): Promise<Value> | undefined {
  const outcome = Promise.try(fn);
  if (!callback) return outcome;
  outcome.then(
    (value) => nextTick(() => callback(null, value)),
    (error) => nextTick(() => callback(error)),
  );
  return undefined;
}

export class Dir {
  readonly path: string;
  #entries: Iterator<unknown> | undefined;

  constructor(path: string, entries: unknown[]) {
    this.path = path;
    this.#entries = entries.values();
  }

  readSync(): unknown {
    return this.#requireEntries().next().value ?? null;
  }

  closeSync(): void {
    this.#requireEntries();
    this.#entries = undefined;
  }

  read(callback?: Callback) {
    return toPromiseOrCallback(() => this.readSync(), callback);
  }

  close(callback?: Callback) {
    return toPromiseOrCallback(() => this.closeSync(), callback);
  }

  [Symbol.dispose](): void {
    this.#entries = undefined;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#entries = undefined;
  }

  [Symbol.asyncIterator](): AsyncGenerator<unknown> {
    return this.entries();
  }

  async *entries(): AsyncGenerator<unknown> {
    try {
      for (let entry = this.readSync(); entry; entry = this.readSync()) yield entry;
    } finally {
      this.#entries = undefined;
    }
  }

  #requireEntries(): Iterator<unknown> {
    if (!this.#entries) throw codedError(Error, 'ERR_DIR_CLOSED', 'Directory handle was closed');
    return this.#entries;
  }
}

export function opendir(dir: unknown, options?: unknown): Dir {
  const path = toPathString(dir);
  const listEntries = () => readdir(path, { ...parseOptions(options), withFileTypes: true });
  return new Dir(path, withSystemErrors(listEntries, 'opendir', path));
}
