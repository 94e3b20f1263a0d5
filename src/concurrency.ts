import { setImmediate } from 'node:timers/promises';

/** A disk writes several files in the time of one. */
const BATCH_SIZE = 16;

/** Runs `work` on a few items at a time. When it rejects, none of the work is still under way. */
export async function forEachInBatches<Item>(items: Item[], work: (item: Item) => Promise<unknown>): Promise<void> {
  for (let start = 0; start < items.length; start += BATCH_SIZE)
    for (const result of await Promise.allSettled(items.slice(start, start + BATCH_SIZE).map(work)))
      if (result.status === 'rejected') throw result.reason;
}

const TIME_SLICE_MS = 10;

/** For a long loop that does no I/O: lets other calls run every few milliseconds. */
export async function* timeSliced<Item>(items: Iterable<Item>): AsyncGenerator<Item> {
  let sliceStart = performance.now();
  for (const item of items) {
    yield item;
    if (performance.now() - sliceStart < TIME_SLICE_MS) continue;
    await setImmediate();
    sliceStart = performance.now();
  }
}
