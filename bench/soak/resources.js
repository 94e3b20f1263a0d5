/** What this process and its descendants hold, once all garbage is gone. */
import { readdirSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { descendants } from '../processes.js';

/** @typedef {{ heap: number, resident: number, descriptors: number, workers: number }} ResourceUsage */

/** @returns {Promise<ResourceUsage>} */
export async function measureResources() {
  if (!globalThis.gc) throw new Error('Node has to be started with --expose-gc.');
  // Finalizers and the removal of working directories run after a collection, and leave garbage of their own.
  for (let pass = 0; pass < 3; pass++) {
    globalThis.gc();
    await sleep(100);
  }
  const { heapUsed, external, rss } = process.memoryUsage();
  const descriptors = readdirSync('/dev/fd').length;
  const workers = descendants().reduce((sum, { residentBytes }) => sum + residentBytes, 0);
  return { heap: heapUsed + external, resident: rss, descriptors, workers };
}
