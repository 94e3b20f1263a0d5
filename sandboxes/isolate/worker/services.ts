/**
 * Computations that the worker does for the guest, because Node does them exactly and fast. None reaches outside the
 * process, and their time and memory count against the call. Arguments come from the skill: they are JSON of any shape.
 */
import type { LoaderServices } from './linker.ts';

/** A body as it left the isolate. */
export type Payload = string | Buffer | undefined;
export type Result = { value?: unknown; bytes?: Uint8Array };

/** Made anew for each call, so that nothing that a service holds outlives it. */
export function createServices() {
  return {
    clock: (_: null) => ({ value: performance.now() }),
    utf8: (_: null, text: Payload) => ({ bytes: Buffer.from(String(text)) }),
  } satisfies Record<string, (args: never, body: Payload) => Result>;
}

export type Services = ReturnType<typeof createServices> & LoaderServices;
