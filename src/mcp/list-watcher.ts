/** Detects changes to a caller's tools and resources. It polls, because files, other processes and time change them. */
import { hash } from 'node:crypto';
import type { Toolbox } from '../agent/toolbox.ts';
import type { Tool } from '../agent/types.ts';
import type { ListedSkill } from '../operations/listing.ts';

export type ListName = 'tools' | 'resources';

const MIN_POLL_INTERVAL_MS = 1000;
/** Waiting this many times as long as a poll took keeps polling to a few percent of one core. */
const IDLE_TO_WORK_RATIO = 30;

export class ListWatcher {
  readonly #toolbox: Toolbox;
  readonly #listeners = new Set<(list: ListName) => void>();
  readonly #hashes = new Map<ListName, string>();
  #isPolling = false;

  constructor(toolbox: Toolbox) {
    this.#toolbox = toolbox;
  }

  /** Clients' list requests go through here too, so that a change which they see between two polls is also reported. */
  tools = async (): Promise<Tool[]> => this.#notifyIfChanged('tools', await this.#toolbox.list());
  skills = async (): Promise<ListedSkill[]> => this.#notifyIfChanged('resources', await this.#toolbox.skills());

  listen(listener: (list: ListName) => void): Disposable {
    this.#listeners.add(listener);
    if (!this.#isPolling) void this.#poll();
    return { [Symbol.dispose]: () => this.#listeners.delete(listener) };
  }

  #notifyIfChanged<Value>(list: ListName, value: Value): Value {
    const [before, now] = [this.#hashes.get(list), hash('sha256', JSON.stringify(value))];
    this.#hashes.set(list, now);
    if (before && before !== now) for (const listener of this.#listeners) listener(list);
    return value;
  }

  async #poll(): Promise<void> {
    const isFirst = !this.#isPolling;
    this.#isPolling = this.#listeners.size > 0;
    if (!this.#isPolling) return;
    const startedAt = performance.now();
    // Errors are ignored here: the next call hits the same error and reports it.
    await Promise.allSettled([this.tools(), this.skills()]);
    // The first poll also loads the catalog, so its duration does not predict the next one's.
    const spent = isFirst ? 0 : performance.now() - startedAt;
    setTimeout(() => this.#poll(), Math.max(MIN_POLL_INTERVAL_MS, spent * IDLE_TO_WORK_RATIO)).unref();
  }
}
