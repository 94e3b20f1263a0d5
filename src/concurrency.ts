import { setImmediate } from 'node:timers/promises';

/** A disk writes several files in the time of one. */
const BATCH_SIZE = 16;

/** Runs `work` on a few items at a time. When it rejects, none of the work is still under way. */
export async function inBatches<Item>(items: Item[], work: (item: Item) => Promise<unknown>): Promise<void> {
  for (let at = 0; at < items.length; at += BATCH_SIZE)
    for (const result of await Promise.allSettled(items.slice(at, at + BATCH_SIZE).map(work)))
      if (result.status === 'rejected') throw result.reason;
}

const TIME_SLICE_MS = 10;

/** For a long loop that does no I/O: lets other calls run every few milliseconds. */
export async function* timeSliced<Item>(items: Iterable<Item>): AsyncGenerator<Item> {
  let since = performance.now();
  for (const item of items) {
    yield item;
    if (performance.now() - since < TIME_SLICE_MS) continue;
    await setImmediate();
    since = performance.now();
  }
}
