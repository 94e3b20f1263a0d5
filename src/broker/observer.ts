/** How a review takes part in a call. A studied call also has its sandbox report what needs no request to the broker. */
import type { Readable } from 'node:stream';
import type { SandboxEvent } from './events.ts';
import type { OutgoingRequest, Upstream } from './network.ts';

export interface Simulation {
  /** Takes the place of the real network. */
  upstream: Upstream;
  /** Variables to set, over the policy's. */
  env: Record<string, string>;
  /** Files to put below `HOME`. */
  home: Record<string, string>;
}

export interface WrittenFile {
  path: string;
  bytes: number;
  open(): Readable;
}

export interface RunObserver {
  /** Undefined for a call that has its ordinary effects. */
  simulation: Simulation | undefined;
  onEvent(event: SandboxEvent): void;
  /** Sees each request as the skill made it, before the policy does. */
  onRequest(request: OutgoingRequest): void;
  onFiles(files: WrittenFile[]): Promise<void>;
}
