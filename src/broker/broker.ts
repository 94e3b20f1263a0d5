/** Creates the broker of one run, which handles all of its sandbox's network, file and nested-call requests. */
import type { SandboxError } from '../errors.ts';
import type { EntryPoint } from '../hints.ts';
import type { EffectivePolicy } from '../policy/effective.ts';
import { findLoopbackPort } from '../policy/network.ts';
import { HOME_DIR, TMP_DIR } from '../sandbox-paths.ts';
import { getFolderVariables, listPluginLinks } from '../skill/folder-variables.ts';
import type { RunnableSkill } from '../skill/skill.ts';
import { CallClock } from './clock.ts';
import type { EventLog } from './event-log.ts';
import type { Denial, DenialSink } from './events.ts';
import { VirtualFs } from './files/virtual-fs.ts';
import { withholdUnsafeFiles } from './files/withhold.ts';
import type { HostAsker } from './host-questions.ts';
import type { Upstream } from './http/messages.ts';
import { CALL_URL, CALL_URL_PREFIX, NestedCallBroker, type NestedCaller } from './nested-calls.ts';
import { NetworkBroker } from './network.ts';
import { listWrittenFiles, observeRequest, type RunObserver } from './observer.ts';
import { OutputCapture, type OutputContext } from './output-capture.ts';
import { Secrets } from './secrets.ts';
import type { FindConnectionSettings } from './transport/upstream.ts';
import { recordOriginals, restoreSubstitutes } from './workspace/originals.ts';
import type { Workspace } from './workspace/workspace.ts';

export interface Broker extends AsyncDisposable {
  env: Record<string, string>;
  /** Files that the backend creates in the skill's home directory, by relative path. */
  homeFiles: Record<string, string>;
  network: Pick<NetworkBroker, 'send' | 'bufferBody' | 'requests'>;
  /** The run's deadline is measured on this clock. */
  clock: CallClock;
  hosts: HostAsker | undefined;
  /** Call this when the skill has ended. Withdraws its open questions, and cancels its nested calls. */
  endRequests(): Promise<void>;
  calls: NestedCallBroker;
  files: VirtualFs;
  /** Call this after the run. Returns an error if an output file had to be withheld. */
  withholdUnsafeFiles(): Promise<SandboxError | undefined>;
  stdout: OutputCapture;
  stderr: OutputCapture;
  eventLog: EventLog;
  /** The error for the latest denied request, if any. If the skill then crashes, this is reported as the cause. */
  readonly lastDenialError: SandboxError | undefined;
  /** The skill was only waiting for its own server on this port, so its earlier requests were not meant for the host. */
  withdrawLoopbackDenials(port: number): void;
  /** Whether the backend should also report what needs no request to the broker, such as processes and variable reads. */
  tracing: boolean;
  /** Whom the hints in responses to the skill are worded for. A skill may print them. */
  entryPoint: EntryPoint;
}

/** Replaces the network, variables and home files that a run would normally get. */
export interface RunEnvironment {
  /** The rules come together with their upstream, so that rules meant for a fake network never apply to the real one. */
  network: { rules: Pick<EffectivePolicy['network'], 'allow' | 'deny'>; upstream: Upstream };
  /** Takes precedence over the policy's variables. */
  env: Record<string, string>;
  homeFiles: Record<string, string>;
}

export interface BrokerOptions {
  tap?: OutputContext['tap'];
  observer?: RunObserver;
  environment?: RunEnvironment;
  /** Proxies and certificate authorities that apply to some hosts only. */
  connectionSettings?: FindConnectionSettings;
  /** An agent runs an installed skill with its own shell, through a launcher or `sandbox run`. */
  isFromLauncher?: boolean;
}

/** Links a run to its call. The host's own jobs, such as an install, have no such links, and so ask nobody. */
export interface CallLinks {
  workspace?: Workspace;
  hosts?: HostAsker;
  clock?: CallClock;
}

/** Loaded at the first request, because undici takes longer to load than most calls take to run. */
const openUpstream = async (settings?: FindConnectionSettings): Promise<Upstream> =>
  (await import('./transport/upstream.ts')).openUpstream(settings);

/** Throws if a secret has no value. */
export function openBroker(
  skill: RunnableSkill,
  policy: EffectivePolicy,
  eventLog: EventLog,
  { tap, observer, environment, connectionSettings, isFromLauncher }: BrokerOptions = {},
  nestedCaller?: NestedCaller,
  { workspace, hosts, clock = new CallClock() }: CallLinks = {},
): Broker {
  const secrets = new Secrets(policy.secrets);
  const redactor = secrets.outputRedactor;
  eventLog.redactor.include(redactor);

  const connectivity = environment
    ? {
        policy: { ...policy, network: { ...policy.network, ...environment.network.rules } },
        openUpstream: async () => environment.network.upstream,
      }
    : { policy, openUpstream: () => openUpstream(connectionSettings) };
  let lastDenial: { denial: Denial; error: SandboxError } | undefined;
  const denials: DenialSink = {
    deny(denial, error) {
      eventLog.deny(denial);
      if (error) lastDenial = { denial, error };
    },
  };
  const network = new NetworkBroker({ ...connectivity, digest: skill.digest, secrets, eventLog, denials, hosts });
  const calls = new NestedCallBroker(policy, denials, nestedCaller);
  const files = new VirtualFs(skill.snapshot, policy.limits, denials, { workspace });
  files.listReadOnlyLinks = () => listPluginLinks(skill);
  const limit = policy.limits.output;
  return {
    env: {
      HOME: HOME_DIR,
      TMPDIR: TMP_DIR,
      ...getFolderVariables(skill),
      ...(calls.lane > 0 && { SANDBOX_CALL_URL: CALL_URL }),
      ...policy.env,
      ...environment?.env,
      ...secrets.environment(),
    },
    homeFiles: environment?.homeFiles ?? {},
    network: {
      async send(request) {
        if (CALL_URL_PREFIX.test(request.url)) return calls.handleRequest(await network.bufferBody(request));
        if (!observer && !environment) return network.send(request);
        const whole = await network.bufferBody(request);
        return network.send(observer ? observeRequest(whole, observer) : whole);
      },
      bufferBody: (request) => network.bufferBody(request),
      get requests() {
        return network.requests;
      },
    },
    clock,
    hosts,
    async endRequests() {
      await Promise.all([network.withdrawQuestions(), calls.close()]);
    },
    calls,
    files,
    async withholdUnsafeFiles() {
      await recordOriginals(files, eventLog);
      const error = await withholdUnsafeFiles(files, redactor, eventLog);
      await observer?.onFiles(await listWrittenFiles(files));
      await restoreSubstitutes(files);
      return error;
    },
    stdout: new OutputCapture('stdout', { limit, eventLog, tap, redactor }),
    stderr: new OutputCapture('stderr', { limit, eventLog, tap, redactor }),
    eventLog,
    get lastDenialError() {
      return lastDenial?.error;
    },
    withdrawLoopbackDenials(port) {
      const isWithdrawn = ({ kind, target }: Denial) => kind === 'network' && findLoopbackPort(target) === port;
      eventLog.denials.splice(0, Infinity, ...eventLog.denials.filter((denial) => !isWithdrawn(denial)));
      if (lastDenial && isWithdrawn(lastDenial.denial)) lastDenial = undefined;
    },
    tracing: observer !== undefined,
    entryPoint: isFromLauncher ? 'launcher' : 'cli',
    async [Symbol.asyncDispose]() {
      await Promise.all([network.close(), calls.close(), files.tempFiles.remove()]);
    },
  };
}
