/** Notices that what one caller is shown has changed. It has to look: files, other processes and time all change it. */
import { hash } from 'node:crypto';
import type { Toolbox } from '../agent/toolbox.ts';
import type { Tool } from '../agent/types.ts';
import type { ListedSkill } from '../operations/listing.ts';

export type ListName = 'tools' | 'resources';

const MIN_POLL_INTERVAL_MS = 1000;
/** This keeps the looking to a few percent of one core, however large the catalog. */
const IDLE_TO_WORK_RATIO = 30;

export class ListWatcher {
  readonly #toolbox: Toolbox;
  readonly #listeners = new Set<(list: ListName) => void>();
  readonly #hashes = new Map<ListName, string>();
  #isPolling = false;

  constructor(toolbox: Toolbox) {
    this.#toolbox = toolbox;
  }

  /** Clients get their lists from here, so that a state which only they saw, between two looks, counts too. */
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
    // Whatever is wrong with the store, the next call meets it and reports it.
    await Promise.allSettled([this.tools(), this.skills()]);
    // The first look also reads the catalog, which says nothing of what the next will cost.
    const spent = isFirst ? 0 : performance.now() - startedAt;
    setTimeout(() => this.#poll(), Math.max(MIN_POLL_INTERVAL_MS, spent * IDLE_TO_WORK_RATIO)).unref();
  }
}
