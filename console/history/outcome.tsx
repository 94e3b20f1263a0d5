/** The badge that shows a call's state. */
import { Badge } from '../components/badge.tsx';
import type { ExecutionSummary } from '../types.ts';

export const isInProgress = ({ state }: ExecutionSummary): boolean => state === 'pending' || state === 'running';

/** Two stored states would mislead: "succeeded" when a fallback answered, and "failed" when approval is pending. */
export function Outcome({ state, code }: ExecutionSummary) {
  if (state === 'failed' && code === 'APPROVAL_REQUIRED') return <Badge of="asked for approval" tone="warning" />;
  return <Badge of={state === 'succeeded' && code ? 'degraded' : state} />;
}
