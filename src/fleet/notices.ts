/** The two things that are addressed to nobody in particular. Each is sealed, and has an expiry. */

import * as z from 'zod/mini';
import type { EncryptionKey } from '../encryption.ts';
import { parseKeepingFloats } from '../json.ts';

export const FLEET_BACKENDS = ['isolate', 'container'] as const;
export type FleetBackend = (typeof FLEET_BACKENDS)[number];

/** How long a note is good for. The fleet's clocks must agree to well within this. */
export const NOTICE_TTL_MS = 5 * 60_000;

/** A job in the queue. It says only whom to ask, and that server hands the run to the first who does. */
export const ticketSchema = z.object({ id: z.uuid(), server: z.uuid(), digest: z.string() });
export type Ticket = z.infer<typeof ticketSchema>;

/** What a worker says of itself each second. `slots` is how many runs it takes at once from each queue. */
export const heartbeatSchema = z.object({
  id: z.uuid(),
  backends: z.array(z.enum(FLEET_BACKENDS)),
  slots: z.int().check(z.positive()),
});
export type Heartbeat = z.infer<typeof heartbeatSchema>;

/** As the pool's slots, the queues have lanes, so that calls which wait for others cannot fill every worker. */
export const queueName = (backend: FleetBackend, lane: number): string => `${backend}-${lane}`;

export const sealNotice = (seal: EncryptionKey, note: Ticket | Heartbeat, now = Date.now()): string =>
  seal.encrypt(Buffer.from(JSON.stringify({ note, expiresAt: now + NOTICE_TTL_MS }))).toString('base64');

export function openNotice<Notice>(
  seal: EncryptionKey,
  schema: z.ZodMiniType<Notice>,
  sealed: unknown,
): Notice | 'forged' | 'expired' {
  const plain = typeof sealed === 'string' && seal.decrypt(Buffer.from(sealed, 'base64'));
  if (!plain) return 'forged';
  const { note, expiresAt } = parseKeepingFloats(String(plain));
  return Date.now() < expiresAt ? schema.parse(note) : 'expired';
}
