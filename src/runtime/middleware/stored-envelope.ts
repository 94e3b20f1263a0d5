/** The copy of an envelope that is stored for its caller to fetch later: a replay, a preview or an unattended call. */
import type { Envelope } from '../../broker/envelope.ts';
import type { Execution } from '../services.ts';

const REDACTED_WARNING =
  "The stored result held the value of one of the policy's secrets, which was replaced by [secret NAME].";

/** No secret is stored, even one that the call was not granted. Where that changes the result, a warning says so. */
export function toStoredEnvelope({ redactForStorage }: Execution, envelope: Envelope): Envelope {
  const stored = redactForStorage(envelope);
  if (stored === envelope || JSON.stringify(stored.data) === JSON.stringify(envelope.data)) return stored;
  return { ...stored, meta: { ...stored.meta, warnings: [...stored.meta.warnings, REDACTED_WARNING] } };
}
