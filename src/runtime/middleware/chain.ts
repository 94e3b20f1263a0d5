/** All that happens around the pipeline, outermost first. The history, in `recorder.ts`, lies around this in turn. */

import { releaseApproval } from '../../approvals/queue.ts';
import type { Envelope } from '../../broker/envelope.ts';
import { runPipeline } from '../pipeline.ts';
import { resolveCall } from '../resolve.ts';
import {
  buildEnvelope,
  type Execution,
  isDirect,
  type Middleware,
  type ResolvedCall,
  type RuntimeServices,
  runMiddleware,
} from '../services.ts';
import { circuitBreaker } from './circuit-breaker.ts';
import { failover } from './failover.ts';
import { withFallback } from './fallback.ts';
import { idempotency } from './idempotency.ts';
import { preview } from './preview.ts';
import { QUOTA_MIDDLEWARE } from './quotas.ts';
import { retry } from './retry.ts';
import { stopOnDisable, stopOnRevocation } from './revocation.ts';
import { guardTask, requireReadBeforeWrite } from './task.ts';

const BEFORE_RESOLUTION: Middleware<Execution>[] = [stopOnRevocation, guardTask];
const AFTER_RESOLUTION: Middleware<ResolvedCall>[] = [
  idempotency,
  preview,
  requireReadBeforeWrite,
  releaseApproval,
  withFallback,
  retry,
  circuitBreaker,
  stopOnDisable,
  ...QUOTA_MIDDLEWARE,
  failover,
];
const SKIPPED_IF_DIRECT = [preview, withFallback, retry, ...QUOTA_MIDDLEWARE];
const DIRECT = AFTER_RESOLUTION.filter((middleware) => !SKIPPED_IF_DIRECT.includes(middleware));

export function runCall(services: RuntimeServices, execution: Execution): Promise<Envelope> {
  const [before, after] = execution.call.stateless
    ? [[], []]
    : [BEFORE_RESOLUTION, isDirect(execution) ? DIRECT : AFTER_RESOLUTION];
  return runMiddleware(before, services, execution, execution, async () => {
    const resolved = await resolveCall(services, execution);
    const core = async () => buildEnvelope(await runPipeline(services, resolved), execution);
    return runMiddleware(after, services, resolved, execution, core);
  });
}
