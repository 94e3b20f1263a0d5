/**
 * Collects the services: computations that the worker does for the guest, because Node does them correctly and fast.
 * None reaches outside the process, and their time and memory count against the call's limits. Their arguments come
 * from the skill, and may be JSON of any shape.
 */
import type IsolatedVM from 'isolated-vm';
import type { LoaderServices } from './linker.ts';
import type { Payload } from './services/arguments.ts';
import { cryptoServices } from './services/crypto.ts';
import { nodeServices } from './services/node.ts';
import { parsingServices } from './services/parsing.ts';
import { systemServices } from './services/system.ts';
import { textServices } from './services/text.ts';
import { urlServices } from './services/url.ts';
import { zlibServices } from './services/zlib.ts';

// biome-ignore lint/suspicious/noConfusingVoidType: a service that only changes state returns nothing.
export type Service = (args: never, body: Payload) => { value?: unknown; bytes?: Uint8Array } | void;

/** Created for each call, so that no state of a service outlives the call. */
export function createServices(isolate: IsolatedVM.Isolate) {
  let origin: number | undefined;
  return {
    /** Starts at zero on first use, so it reveals nothing about the worker's earlier calls. */
    clock(_: null) {
      const time = performance.now();
      origin ??= time;
      return { value: time - origin };
    },
    /** Reports on the isolate. The figures of the process would reveal earlier calls. */
    memoryUsage(_: null) {
      const heap = isolate.getHeapStatisticsSync();
      const { total_heap_size: heapTotal, used_heap_size: heapUsed, externally_allocated_size: external } = heap;
      return { value: { rss: heapTotal + external, heapTotal, heapUsed, external, arrayBuffers: external } };
    },
    ...textServices(),
    ...cryptoServices(),
    ...zlibServices(),
    ...urlServices,
    ...parsingServices,
    ...nodeServices,
    ...systemServices(isolate),
  } satisfies Record<string, Service>;
}

export type Services = ReturnType<typeof createServices> & LoaderServices;
