/** All that happens around the pipeline, outermost first. The history, in `recorder.ts`, lies around this in turn. */
import type { Envelope } from '../broker/envelope.ts';
import { releaseApproval } from './approval-queue.ts';
import { type Execution, type Host, type Job, type Layer, seal, through } from './execution.ts';
import { findJob } from './find.ts';
import { runElsewhere } from './layers/elsewhere.ts';
import { fallBack } from './layers/fallback.ts';
import { keepHealthy } from './layers/health.ts';
import { runOnce } from './layers/idempotency.ts';
import { preview } from './layers/preview.ts';
import { holdToQuotas } from './layers/quotas.ts';
import { retry } from './layers/retry.ts';
import { stopOnDisable, stopOnRevocation } from './layers/revocation.ts';
import { guardTask, readFirst } from './layers/task.ts';
import { runCall } from './pipeline.ts';

const AROUND_A_CALL: Layer<Execution>[] = [stopOnRevocation, guardTask];
const AROUND_A_SKILL: Layer<Job>[] = [
  runOnce,
  preview,
  readFirst,
  releaseApproval,
  fallBack,
  retry,
  keepHealthy,
  stopOnDisable,
  ...holdToQuotas,
  runElsewhere,
];

export function throughLayers(host: Host, execution: Execution): Promise<Envelope> {
  // A simulated run has no effect, so it has no part in the state.
  const isReal = !execution.call.study?.simulation;
  return through(isReal ? AROUND_A_CALL : [], host, execution, execution, async () => {
    const job = await findJob(host, execution);
    const core = async () => seal(await runCall(host, job), execution);
    return through(isReal ? AROUND_A_SKILL : [], host, job, execution, core);
  });
}
