/** Makes the copy of an envelope that is stored for a replay, a preview or an asynchronous call. */
import type { Envelope } from '../../broker/envelope.ts';
import type { Execution } from '../execution.ts';

const REDACTED_WARNING =
  "The stored result held the value of one of the policy's secrets, which was replaced by [secret NAME].";

/** Redacts every secret of the policy, even those that the call was not granted, and warns if the data changes. */
export function toStoredEnvelope({ redactForStorage }: Execution, envelope: Envelope): Envelope {
  const stored = redactForStorage(envelope);
  if (stored === envelope || JSON.stringify(stored.data) === JSON.stringify(envelope.data)) return stored;
  return { ...stored, meta: { ...stored.meta, warnings: [...stored.meta.warnings, REDACTED_WARNING] } };
}
