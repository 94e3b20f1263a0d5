/** Helpers for long loops that must neither flood the disk nor block the event loop. */
import { setImmediate } from 'node:timers/promises';
import { KB } from './units.ts';

/** A disk writes several files in about the time that it needs for one. */
const BATCH_SIZE = 16;

/** Runs `work` on a few items at a time. If it rejects, no work is still running. */
export async function forEachInBatches<Item>(
  items: Item[],
  work: (item: Item) => Promise<unknown>,
  signal?: AbortSignal,
): Promise<void> {
  for (let start = 0; start < items.length; start += BATCH_SIZE) {
    signal?.throwIfAborted();
    for (const result of await Promise.allSettled(items.slice(start, start + BATCH_SIZE).map(work)))
      if (result.status === 'rejected') throw result.reason;
  }
}

/** A call takes about ten turns of the event loop, and may wait for one slice in each. */
const TIME_SLICE_MS = 1;

/** Yields the items, and returns to the event loop after each time slice so that other calls can run. */
export async function* timeSliced<Item>(items: Iterable<Item>, signal?: AbortSignal): AsyncGenerator<Item> {
  let sliceStart = performance.now();
  signal?.throwIfAborted();
  for (const item of items) {
    yield item;
    if (performance.now() - sliceStart < TIME_SLICE_MS) continue;
    await setImmediate();
    signal?.throwIfAborted();
    sliceStart = performance.now();
  }
}

/** Parsing, redacting or storing this many characters takes about one time slice. */
export const MAX_UNSLICED_LENGTH = 64 * KB;

/** Visits the items in time slices, so that `visit` can use synchronous I/O, which is faster for small files. */
export async function forEachCooperatively<Item>(
  items: Iterable<Item>,
  visit: (item: Item) => void,
  signal?: AbortSignal,
): Promise<void> {
  for await (const item of timeSliced(items, signal)) visit(item);
}
