/** The run step, done by a fleet's workers. All that comes before and after it stays with the server. */
import { setTimeout } from 'node:timers/promises';
import { requiredApprovals } from '../../approvals/request.ts';
import { isSandboxed } from '../../backend-names.ts';
import type { RunSpec } from '../../backends/backend.ts';
import { installsPackages } from '../../backends/backends.ts';
import type { BackendChoice } from '../../backends/choice.ts';
import { openBroker } from '../../broker/broker.ts';
import { type InputListing, listInputs } from '../../broker/files/transfer.ts';
import type { SandboxError } from '../../errors.ts';
import { describePackages, findDependencies } from '../../packages/dependencies.ts';
import type { Runner, RunReport, RunRequest } from '../../runtime/runner.ts';
import { unclaimedError } from '../errors.ts';
import { FLEET_BACKENDS, type FleetBackend, NOTICE_TTL_MS } from '../notices.ts';
import { RedisBus } from '../redis-bus.ts';
import type { FleetSettings } from '../settings.ts';
import { Dispatcher } from './dispatcher.ts';
import { runOnWorker } from './remote-run.ts';

const MAX_FAILED_HANDOFFS = 3;
/** A worker that has declined is always free, so the others need time to come first. */
const REOFFER_DELAY_MS = 100;

export interface FleetState {
  hasRedis: boolean;
  workers: [backend: FleetBackend, count: number][];
  /** Calls that no worker has taken yet. */
  waiting: number;
}

export interface Fleet extends Runner, AsyncDisposable {
  state(): FleetState;
}

/** What a worker has installed already is not known here, so a person is asked about all that it might download. */
function listPossibleDownloads(backend: FleetBackend, { skill, script, policy }: RunSpec): string[] {
  return installsPackages(backend) && policy.install !== 'deny'
    ? describePackages(findDependencies(skill, script, policy))
    : [];
}

async function dispatchRun(
  dispatcher: Dispatcher,
  choice: BackendChoice & { backend: FleetBackend },
  request: RunRequest,
): Promise<RunReport> {
  const { broker } = request;
  const { skill, signal, caller } = request.spec;
  const wanted = { backend: choice.backend, lane: broker.calls.lane, digest: skill.digest, caller };
  let incoming: InputListing | undefined;
  /** The workers that cannot run this call, as for want of a jail or an image. */
  const unableWorkers = new Set<string>();
  let [failedHandoffs, lastError]: [number, SandboxError?] = [0];
  for (
    const deadline = performance.now() + NOTICE_TTL_MS;
    performance.now() < deadline;
    await setTimeout(REOFFER_DELAY_MS)
  ) {
    using claim = await dispatcher.offer(wanted, signal);
    using link = claim.link;
    if (!unableWorkers.has(claim.workerId)) {
      await request.onScheduled?.();
      incoming ??= listInputs(broker.files);
      const outcome = await runOnWorker(link, { request, choice, incoming });
      if (!('declined' in outcome)) return outcome;
      lastError = outcome.declined;
      if (outcome.isUnable) unableWorkers.add(claim.workerId);
      else if (++failedHandoffs === MAX_FAILED_HANDOFFS) break;
    }
    if (unableWorkers.size > 0 && dispatcher.workers.count(choice.backend, unableWorkers) === 0) break;
  }
  throw lastError ?? unclaimedError();
}

export async function joinAsServer(settings: FleetSettings): Promise<Fleet> {
  await using resources = new AsyncDisposableStack();
  const bus = resources.use(new RedisBus(settings));
  const dispatcher = resources.use(new Dispatcher(bus));
  await bus.start();
  const fleetResources = resources.move();
  return {
    // The values of secrets are the workers' to read, and need not exist here.
    openBroker: (skill, policy, ...rest) => openBroker(skill, { ...policy, secrets: new Map() }, ...rest),
    async prepare({ backend, reason }, spec) {
      if (!isSandboxed(backend)) throw new Error("A function of the host's cannot be handed to a worker.");
      dispatcher.requireRedis();
      const downloads = listPossibleDownloads(backend, spec);
      // Nobody is asked to approve a call that no worker could run.
      if (requiredApprovals(spec.policy, downloads).length > 0) await dispatcher.requireWorker(backend, spec.signal);
      return {
        downloads,
        download: async () => {},
        run: (request) => dispatchRun(dispatcher, { backend, reason }, request),
      };
    },
    state: () => ({
      hasRedis: bus.isUp,
      workers: FLEET_BACKENDS.map((backend) => [backend, dispatcher.workers.count(backend)]),
      waiting: dispatcher.waiting,
    }),
    [Symbol.asyncDispose]: () => fleetResources.disposeAsync(),
  };
}
