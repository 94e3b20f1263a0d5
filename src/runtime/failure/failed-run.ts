/** What is known about a run that failed. */
import type { Invocation, RunOutcome, RunSpec } from '../../backends/backend.ts';
import type { Broker } from '../../broker/broker.ts';
import type { Meta } from '../../broker/envelope.ts';

export interface FailedRun extends RunOutcome, Pick<Meta, 'logs'> {
  spec: RunSpec;
  broker: Broker;
  invocation: Invocation;
}
