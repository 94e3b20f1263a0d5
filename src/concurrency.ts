/** A disk writes several files in the time of one. */
const BATCH_SIZE = 16;

/** Runs `work` on a few items at a time. When it rejects, none of the work is still under way. */
export async function inBatches<Item>(items: Item[], work: (item: Item) => Promise<unknown>): Promise<void> {
  for (let at = 0; at < items.length; at += BATCH_SIZE)
    for (const result of await Promise.allSettled(items.slice(at, at + BATCH_SIZE).map(work)))
      if (result.status === 'rejected') throw result.reason;
}
