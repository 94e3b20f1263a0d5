/** The server's `Runner` for a fleet: workers run the sandbox, and every other step of a call stays on the server. */
import { setTimeout } from 'node:timers/promises';
import { requiredApprovals } from '../../approvals/request.ts';
import { isSandboxed, type SandboxBackendName, SELECTABLE_BACKENDS } from '../../backend-names.ts';
import { installsPackages } from '../../backends/backends.ts';
import { openBroker } from '../../broker/broker.ts';
import { type InputListing, listInputs } from '../../broker/files/transfer.ts';
import type { SandboxError } from '../../errors.ts';
import type { Runner, RunReport } from '../../runtime/runner.ts';
import { RemoteDownloads } from '../downloads.ts';
import { unclaimedError } from '../errors.ts';
import { NOTICE_TTL_MS } from '../notices.ts';
import { RedisBus } from '../redis-bus.ts';
import type { FleetSettings } from '../settings.ts';
import { Dispatcher } from './dispatcher.ts';
import type { Handoff } from './handoff.ts';
import { runOnWorker } from './remote-run.ts';

const MAX_FAILED_HANDOFFS = 3;
/** A worker that just declined is free and would claim the ticket again, so give the others time to get there first. */
const REOFFER_DELAY_MS = 100;

export interface FleetState {
  hasRedis: boolean;
  workers: [backend: SandboxBackendName, count: number][];
  /** The number of calls that no worker has claimed yet. */
  waiting: number;
}

export interface Fleet extends Runner, AsyncDisposable {
  state(): FleetState;
}

async function dispatchRun(
  dispatcher: Dispatcher,
  run: Omit<Handoff, 'incoming'> & { choice: { backend: SandboxBackendName } },
): Promise<RunReport> {
  const { request, choice } = run;
  const { broker } = request;
  const { skill, signal, caller } = request.spec;
  const dispatchRequest = { backend: choice.backend, lane: broker.calls.lane, digest: skill.digest, caller };
  let incoming: InputListing | undefined;
  /** The workers that cannot run this call, for example because they lack the jail or the image. */
  const unableWorkers = new Set<string>();
  let [failedHandoffs, lastError]: [number, SandboxError?] = [0];
  const deadline = performance.now() + NOTICE_TTL_MS;
  while (performance.now() < deadline) {
    using claim = await dispatcher.offer(dispatchRequest, signal);
    using link = claim.link;
    if (!unableWorkers.has(claim.workerId)) {
      await request.onScheduled?.();
      incoming ??= listInputs(broker.files);
      const outcome = await runOnWorker(link, { ...run, incoming });
      if (!('declined' in outcome)) return outcome;
      lastError = outcome.declined;
      if (outcome.isUnable) unableWorkers.add(claim.workerId);
      else if (++failedHandoffs === MAX_FAILED_HANDOFFS) break;
    }
    if (unableWorkers.size > 0 && dispatcher.workers.count(choice.backend, unableWorkers) === 0) break;
    await setTimeout(REOFFER_DELAY_MS);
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
    workers: dispatcher.workers,
    // Workers read the secrets' values themselves, so the values need not exist on the server.
    openBroker: (skill, policy, ...rest) => openBroker(skill, { ...policy, secrets: new Map() }, ...rest),
    async prepare({ backend, reason }, spec) {
      if (!isSandboxed(backend)) throw new Error('A host function cannot run on a worker.');
      dispatcher.requireRedis();
      const remote = new RemoteDownloads(spec);
      const downloads = installsPackages(backend) ? remote.downloads : [];
      const required = downloads.filter(({ need }) => need === 'required');
      // Do not ask a person to approve a call that no worker could run.
      if (requiredApprovals(spec.policy, required).length > 0) await dispatcher.requireWorker(backend, spec.signal);
      const choice = { backend, reason };
      return {
        downloads,
        async download(chosen) {
          remote.approved = chosen.map(({ name }) => name);
        },
        run: (request) =>
          dispatchRun(dispatcher, { request, choice, approvedDownloads: remote.approved }).catch((error) =>
            Promise.reject(remote.translate(error)),
          ),
      };
    },
    state: () => ({
      hasRedis: bus.isUp,
      workers: SELECTABLE_BACKENDS.map((backend) => [backend, dispatcher.workers.count(backend)]),
      waiting: dispatcher.waiting,
    }),
    [Symbol.asyncDispose]: () => fleetResources.disposeAsync(),
  };
}
