/** The run step, done by a fleet's workers. All that comes before and after it stays with the server. */
import { setTimeout } from 'node:timers/promises';
import { requiredApprovals } from '../../approvals/request.ts';
import type { Prospect } from '../../backends/backend.ts';
import type { Choice } from '../../backends/backends.ts';
import { dependenciesOf, packagesIn } from '../../backends/wanted.ts';
import { openBroker } from '../../broker/broker.ts';
import { type Incoming, listIncoming } from '../../broker/files/lending.ts';
import type { SandboxError } from '../../errors.ts';
import type { Assignment, Outcome, Runner } from '../../runtime/runner.ts';
import { Bus } from '../bus.ts';
import { BACKENDS, type Backend, LIFETIME_MS } from '../notes.ts';
import type { FleetSettings } from '../settings.ts';
import { Dispatcher } from './dispatcher.ts';
import { notTaken } from './errors.ts';
import { runOnWorker } from './remote-run.ts';

const MOST_FAILED_HAND_OVERS = 3;
/** A worker that has declined is always free, so the others need time to come first. */
const PAUSE_MS = 100;

export interface FleetState {
  hasRedis: boolean;
  workers: [backend: Backend, count: number][];
  /** Calls that no worker has taken yet. */
  waiting: number;
}

export interface Fleet extends Runner, AsyncDisposable {
  state(): FleetState;
}

/** What a worker has installed already is not known here, so a person is asked about all that it might download. */
function downloadsOf(backend: Backend, { skill, script, policy }: Prospect): string[] {
  return backend === 'container' && policy.install !== 'deny' ? packagesIn(dependenciesOf(skill, script, policy)) : [];
}

async function run(
  dispatcher: Dispatcher,
  choice: Choice & { backend: Backend },
  assignment: Assignment,
): Promise<Outcome> {
  const { skill, broker, signal, caller } = assignment;
  const wanted = { backend: choice.backend, lane: broker.calls.lane, digest: skill.digest, caller };
  let incoming: Incoming | undefined;
  /** The workers that cannot run this call, as for want of a jail or an image. */
  const unable = new Set<string>();
  let [failedHandOvers, refusal]: [number, SandboxError?] = [0];
  for (const end = performance.now() + LIFETIME_MS; performance.now() < end; await setTimeout(PAUSE_MS)) {
    using claim = await dispatcher.offer(wanted, signal);
    using link = claim.link;
    if (!unable.has(claim.workerId)) {
      await assignment.onScheduled?.();
      incoming ??= listIncoming(broker.files);
      const outcome = await runOnWorker(link, { assignment, choice, incoming });
      if (!('declined' in outcome)) return outcome;
      refusal = outcome.declined;
      if (outcome.isUnable) unable.add(claim.workerId);
      else if (++failedHandOvers === MOST_FAILED_HAND_OVERS) break;
    }
    if (unable.size > 0 && dispatcher.roster.count(choice.backend, unable) === 0) break;
  }
  throw refusal ?? notTaken();
}

export async function joinAsServer(settings: FleetSettings): Promise<Fleet> {
  await using owned = new AsyncDisposableStack();
  const bus = owned.use(new Bus(settings));
  const dispatcher = owned.use(new Dispatcher(bus));
  await bus.start();
  const kept = owned.move();
  return {
    // The values of secrets are the workers' to read, and need not exist here.
    openBroker: (skill, policy, ...rest) => openBroker(skill, { ...policy, secrets: new Map() }, ...rest),
    async plan({ backend, reason }, prospect) {
      if (backend === 'host') throw new Error("A function of the host's cannot be handed to a worker.");
      dispatcher.requireRedis();
      const downloads = downloadsOf(backend, prospect);
      // Nobody is asked to approve a call that no worker could run.
      if (requiredApprovals(prospect.policy, downloads).length > 0)
        await dispatcher.requireWorker(backend, prospect.signal);
      return {
        downloads,
        download: async () => {},
        run: (assignment) => run(dispatcher, { backend, reason }, assignment),
      };
    },
    state: () => ({
      hasRedis: bus.isUp,
      workers: BACKENDS.map((backend) => [backend, dispatcher.roster.count(backend)]),
      waiting: dispatcher.waiting,
    }),
    [Symbol.asyncDispose]: () => kept.disposeAsync(),
  };
}
