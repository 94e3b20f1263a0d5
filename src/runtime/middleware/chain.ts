/** Lists the middleware around the pipeline, outermost first. `Runtime` adds admission and the history outside it. */
import { PackagesRequiredError } from '../../packages/downloads.ts';
import { buildEnvelope, type CallOutcome, type Execution, isDirect, type ResolvedCall } from '../execution.ts';
import { runPipeline } from '../pipeline.ts';
import { resolveCall } from '../resolve.ts';
import type { RuntimeServices } from '../services.ts';
import { circuitBreaker } from './circuit-breaker.ts';
import { failover } from './failover.ts';
import { withFallback } from './fallback.ts';
import { idempotency } from './idempotency.ts';
import { type Middleware, runMiddleware, writeOrDefer } from './middleware.ts';
import { preview } from './preview.ts';
import { QUOTA_MIDDLEWARE } from './quotas.ts';
import { retry } from './retry.ts';
import { stopOnDisable, stopOnRevocation } from './revocation.ts';
import { guardTask, requireReadBeforeWrite } from './task.ts';

/** Runs outside retries and fallbacks, which use the same approval. */
const releaseApproval: Middleware<ResolvedCall> = async ({ store }, resolved, next) =>
  writeOrDefer(store, await next(resolved), 'The release of its approval', () => resolved.approval.release());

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

/** Only a fleet's worker knows which packages it lacks. It reports them before anything runs, so the pipeline starts over. */
async function runOnce(services: RuntimeServices, resolved: ResolvedCall): Promise<CallOutcome> {
  const result = await runPipeline(services, resolved).catch((error) =>
    error instanceof PackagesRequiredError ? runPipeline(services, resolved, error.downloads) : Promise.reject(error),
  );
  return { envelope: buildEnvelope(result, resolved) };
}

export function runCall(services: RuntimeServices, execution: Execution): Promise<CallOutcome> {
  const { stateless } = execution.call;
  const before = stateless ? [] : BEFORE_RESOLUTION;
  const after = stateless ? [] : isDirect(execution) ? DIRECT : AFTER_RESOLUTION;
  return runMiddleware(before, services, execution, async (unresolved) =>
    runMiddleware(after, services, await resolveCall(services, unresolved), (resolved) => runOnce(services, resolved)),
  );
}
