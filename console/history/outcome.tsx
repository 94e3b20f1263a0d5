import { Badge } from '../components/badge.tsx';
import type { ExecutionSummary } from '../types.ts';

export const isInProgress = ({ state }: ExecutionSummary): boolean => state === 'pending' || state === 'running';

/** A call that a fallback answered has succeeded, and one that waits for a yes has failed. Neither word says so. */
export function Outcome({ state, code }: ExecutionSummary) {
  if (state === 'failed' && code === 'APPROVAL_REQUIRED') return <Badge of="asked for approval" tone="warn" />;
  return <Badge of={state === 'succeeded' && code ? 'degraded' : state} />;
}
