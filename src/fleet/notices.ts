/** Defines the two messages sent outside a link: tickets and workers' heartbeats. Both are encrypted and expire. */
import * as z from 'zod/mini';
import { type SandboxBackendName, SELECTABLE_BACKENDS } from '../backend-names.ts';
import type { EncryptionKey } from '../encryption.ts';
import { parseKeepingFloats } from '../json.ts';

/** How long a notice is valid. The clocks in a fleet must differ by much less than this. */
export const NOTICE_TTL_MS = 5 * 60_000;

/** A queued job. It holds no call data: the server sends the run to the first worker that claims the ticket. */
export const ticketSchema = z.object({ id: z.uuid(), server: z.uuid(), digest: z.string() });
export type Ticket = z.infer<typeof ticketSchema>;

/** Each worker publishes this every second. `slots` is how many runs it takes at once from each queue. */
export const heartbeatSchema = z.object({
  id: z.uuid(),
  backends: z.array(z.enum(SELECTABLE_BACKENDS)),
  slots: z.int().check(z.positive()),
});
export type Heartbeat = z.infer<typeof heartbeatSchema>;

/** Each nesting depth has its own queue (lane), so that calls waiting for nested calls cannot fill every worker. */
export const queueName = (backend: SandboxBackendName, lane: number): string => `${backend}-${lane}`;

export const encryptNotice = (key: EncryptionKey, note: Ticket | Heartbeat, now = Date.now()): string =>
  key.encrypt(Buffer.from(JSON.stringify({ note, expiresAt: now + NOTICE_TTL_MS }))).toString('base64');

export function decryptNotice<Notice>(key: EncryptionKey, schema: z.ZodMiniType<Notice>, encrypted: unknown) {
  const plain = typeof encrypted === 'string' && key.decrypt(Buffer.from(encrypted, 'base64'));
  if (!plain) return 'forged' as const;
  const { note, expiresAt } = parseKeepingFloats(String(plain));
  return Date.now() < expiresAt ? schema.parse(note) : ('expired' as const);
}
