/**
 * Computations that the worker does for the guest, because Node does them exactly and fast. None reaches outside the
 * process, and their time and memory count against the call. Arguments come from the skill: they are JSON of any shape.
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

export type ServiceResult = { value?: unknown; bytes?: Uint8Array };

/** Made anew for each call, so that nothing that a service holds outlives it. */
export function createServices(isolate: IsolatedVM.Isolate) {
  let origin: number | undefined;
  return {
    /** Counts from its first reading, so it says nothing of the worker's earlier calls. */
    clock(_: null) {
      const time = performance.now();
      origin ??= time;
      return { value: time - origin };
    },
    /** The isolate's own figures. Those of the process would tell of earlier calls. */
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
  } satisfies Record<string, (args: never, body: Payload) => ServiceResult>;
}

export type Services = ReturnType<typeof createServices> & LoaderServices;
