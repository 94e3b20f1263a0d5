/** The two things that are addressed to nobody in particular. Each is sealed, and has an expiry. */

import * as z from 'zod/mini';
import { parseKeepingFloats } from '../json.ts';
import type { Seal } from '../seal.ts';

export const BACKENDS = ['isolate', 'container'] as const;
export type Backend = (typeof BACKENDS)[number];

/** How long a note is good for. The fleet's clocks must agree to well within this. */
export const LIFETIME_MS = 5 * 60_000;

/** A job in the queue. It says only whom to ask, and that server hands the run to the first who does. */
export const ticket = z.object({ id: z.uuid(), server: z.uuid(), digest: z.string() });
export type Ticket = z.infer<typeof ticket>;

/** What a worker says of itself each second. `slots` is how many runs it takes at once from each queue. */
export const presence = z.object({
  id: z.uuid(),
  backends: z.array(z.enum(BACKENDS)),
  slots: z.int().check(z.positive()),
});
export type Presence = z.infer<typeof presence>;

/** As the pool's slots, the queues have lanes, so that calls which wait for others cannot fill every worker. */
export const queueName = (backend: Backend, lane: number): string => `${backend}-${lane}`;

export const writeNote = (seal: Seal, note: Ticket | Presence, now = Date.now()): string =>
  seal.close(Buffer.from(JSON.stringify({ note, expiresAt: now + LIFETIME_MS }))).toString('base64');

export function readNote<Note>(seal: Seal, shape: z.ZodMiniType<Note>, written: unknown): Note | 'forged' | 'expired' {
  const plain = typeof written === 'string' && seal.open(Buffer.from(written, 'base64'));
  if (!plain) return 'forged';
  const { note, expiresAt } = parseKeepingFloats(String(plain));
  return Date.now() < expiresAt ? shape.parse(note) : 'expired';
}
