/** A sandbox holds nothing. Every effect of one call is a request to one of these. */
import type { SandboxError } from '../errors.ts';
import type { EffectivePolicy } from '../policy/effective.ts';
import type { RunnableSkill } from '../skill/skill.ts';
import { CALL_PREFIX, CALL_URL, CallBroker, type Delegate } from './calls.ts';
import { screenFiles } from './files/screen.ts';
import { FileTree } from './files/tree.ts';
import type { Journal } from './journal.ts';
import { NetworkBroker, type NetworkContext, type Upstream } from './network.ts';
import type { RunObserver } from './observer.ts';
import { Output, type OutputContext } from './output.ts';
import { redactWith, Secrets } from './secrets.ts';

export interface Broker extends AsyncDisposable {
  env: Record<string, string>;
  network: Pick<NetworkBroker, 'send' | 'requests'>;
  calls: CallBroker;
  files: FileTree;
  /** Call it once the run is over. Returns an error if a file had to be taken out. */
  screenFiles(): Promise<SandboxError | undefined>;
  stdout: Output;
  stderr: Output;
  journal: Journal;
  study: RunObserver | undefined;
}

/** undici takes longer to load than most calls take to run, so it waits for the first request. */
const openUpstream = async (): Promise<Upstream> => (await import('./upstream.ts')).openUpstream();

/** Every host is allowed here and nowhere else, so that this can never be without the upstream that leads nowhere. */
function simulatedNetwork(
  policy: EffectivePolicy,
  upstream: Upstream,
): Pick<NetworkContext, 'policy' | 'openUpstream'> {
  const allow = [{ host: '*', port: '*' as const, private: true, origin: 'the simulation' }];
  return { policy: { ...policy, network: { ...policy.network, allow, deny: [] } }, openUpstream: async () => upstream };
}

/** Throws if a secret has no value. */
export function openBroker(
  skill: RunnableSkill,
  policy: EffectivePolicy,
  journal: Journal,
  { tap, study }: { tap?: OutputContext['tap']; study?: RunObserver } = {},
  delegate?: Delegate,
): Broker {
  const secrets = new Secrets(policy.secrets);
  const redactor = secrets.redactor();
  if (redactor) journal.redactAlso((value) => redactWith(redactor, value));

  const simulation = study?.simulation;
  const outside = simulation ? simulatedNetwork(policy, simulation.upstream) : { policy, openUpstream };
  const network = new NetworkBroker({ ...outside, digest: skill.digest, secrets, journal, study });
  const calls = new CallBroker(policy, journal, delegate);
  const files = new FileTree(skill.snapshot, policy.limits, journal);
  const limit = policy.limits.output;
  return {
    env: {
      HOME: '/home/skill',
      TMPDIR: '/tmp',
      ...(calls.lane > 0 && { SANDBOX_CALL_URL: CALL_URL }),
      ...policy.env,
      ...simulation?.env,
      ...secrets.environment(),
    },
    network: {
      send: (request) => (CALL_PREFIX.test(request.url) ? calls.answer(request) : network.send(request)),
      get requests() {
        return network.requests;
      },
    },
    calls,
    files,
    screenFiles: () => screenFiles(files, redactor, journal),
    stdout: new Output('stdout', { limit, journal, tap, redactor: secrets.redactor() }),
    stderr: new Output('stderr', { limit, journal, tap, redactor: secrets.redactor() }),
    journal,
    study,
    async [Symbol.asyncDispose]() {
      await Promise.all([network.close(), calls.close(), files.store.remove()]);
    },
  };
}
