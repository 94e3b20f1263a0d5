/** A sandbox holds nothing. Every effect of one call is a request to one of these. */
import type { SandboxError } from '../errors.ts';
import type { EffectivePolicy } from '../policy/effective.ts';
import type { RunnableSkill } from '../skill/skill.ts';
import type { EventLog } from './event-log.ts';
import { VirtualFs } from './files/virtual-fs.ts';
import { withholdUnsafeFiles } from './files/withhold.ts';
import { CALL_URL, CALL_URL_PREFIX, NestedCallBroker, type NestedCaller } from './nested-calls.ts';
import { NetworkBroker, type NetworkContext, type Upstream } from './network.ts';
import type { RunObserver } from './observer.ts';
import { OutputCapture, type OutputContext } from './output-capture.ts';
import { redactWith, Secrets } from './secrets.ts';

export interface Broker extends AsyncDisposable {
  env: Record<string, string>;
  network: Pick<NetworkBroker, 'send' | 'requests'>;
  calls: NestedCallBroker;
  files: VirtualFs;
  /** Call it once the run is over. Returns an error if a file had to be taken out. */
  withholdUnsafeFiles(): Promise<SandboxError | undefined>;
  stdout: OutputCapture;
  stderr: OutputCapture;
  eventLog: EventLog;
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
  eventLog: EventLog,
  { tap, study }: { tap?: OutputContext['tap']; study?: RunObserver } = {},
  nestedCaller?: NestedCaller,
): Broker {
  const secrets = new Secrets(policy.secrets);
  const redactor = secrets.redactor();
  if (redactor) eventLog.redactAlso((value) => redactWith(redactor, value));

  const simulation = study?.simulation;
  const connectivity = simulation ? simulatedNetwork(policy, simulation.upstream) : { policy, openUpstream };
  const network = new NetworkBroker({ ...connectivity, digest: skill.digest, secrets, eventLog, study });
  const calls = new NestedCallBroker(policy, eventLog, nestedCaller);
  const files = new VirtualFs(skill.snapshot, policy.limits, eventLog);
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
      send: (request) => (CALL_URL_PREFIX.test(request.url) ? calls.handleRequest(request) : network.send(request)),
      get requests() {
        return network.requests;
      },
    },
    calls,
    files,
    withholdUnsafeFiles: () => withholdUnsafeFiles(files, redactor, eventLog),
    stdout: new OutputCapture('stdout', { limit, eventLog, tap, redactor: secrets.redactor() }),
    stderr: new OutputCapture('stderr', { limit, eventLog, tap, redactor: secrets.redactor() }),
    eventLog,
    study,
    async [Symbol.asyncDispose]() {
      await Promise.all([network.close(), calls.close(), files.tempFiles.remove()]);
    },
  };
}
