/** Notices that what one caller is shown has changed. It has to look: files, other processes and time all change it. */
import { hash } from 'node:crypto';
import type { Tool } from '../agent/tool.ts';
import type { Toolbox } from '../agent/toolbox.ts';
import type { ListedSkill } from '../operations/listing.ts';

export type List = 'tools' | 'resources';

const PAUSE_MS = 1000;
/** This keeps the looking to a few percent of one core, however large the catalog. */
const PAUSE_PER_MS_SPENT = 30;

export class Changes {
  readonly #toolbox: Toolbox;
  readonly #listeners = new Set<(list: List) => void>();
  readonly #seen = new Map<List, string>();
  #isLooking = false;

  constructor(toolbox: Toolbox) {
    this.#toolbox = toolbox;
  }

  /** Clients get their lists from here, so that a state which only they saw, between two looks, counts too. */
  tools = async (): Promise<Tool[]> => this.#note('tools', await this.#toolbox.list());
  skills = async (): Promise<ListedSkill[]> => this.#note('resources', await this.#toolbox.skills());

  listen(listener: (list: List) => void): Disposable {
    this.#listeners.add(listener);
    if (!this.#isLooking) void this.#look();
    return { [Symbol.dispose]: () => this.#listeners.delete(listener) };
  }

  #note<Value>(list: List, value: Value): Value {
    const [before, now] = [this.#seen.get(list), hash('sha256', JSON.stringify(value))];
    this.#seen.set(list, now);
    if (before && before !== now) for (const listener of this.#listeners) listener(list);
    return value;
  }

  async #look(): Promise<void> {
    const isFirst = !this.#isLooking;
    this.#isLooking = this.#listeners.size > 0;
    if (!this.#isLooking) return;
    const begunAt = performance.now();
    // Whatever is wrong with the store, the next call meets it and reports it.
    await Promise.allSettled([this.tools(), this.skills()]);
    // The first look also reads the catalog, which says nothing of what the next will cost.
    const spent = isFirst ? 0 : performance.now() - begunAt;
    setTimeout(() => this.#look(), Math.max(PAUSE_MS, spent * PAUSE_PER_MS_SPENT)).unref();
  }
}
