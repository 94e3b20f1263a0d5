/**
 * Runs the install program in a sandbox of its own. That sandbox gets the package lists and nothing else from the call:
 * no skill files, input, variables or secrets. It can read from the registries, and can reach nothing else.
 * A review also gives it decoys and a simulated network.
 */
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { type Broker, type BrokerOptions, openBroker } from '../broker/broker.ts';
import { EventLog } from '../broker/event-log.ts';
import { openContent } from '../broker/files/scan.ts';
import { observeRequest } from '../broker/observer.ts';
import type { FindConnectionSettings } from '../broker/transport/upstream.ts';
import { SandboxError, tryOrUndefined } from '../errors.ts';
import { parseJson } from '../json.ts';
import type { EffectivePolicy } from '../policy/effective.ts';
import { type HostPattern, normalizeHost } from '../policy/hosts.ts';
import type { Limits } from '../policy/limits.ts';
import { decideRequest } from '../policy/network.ts';
import type { SecretDefinition } from '../policy/policy.ts';
import { HOME_DIR, WORK_DIR } from '../sandbox-paths.ts';
import { buildSkill, type RunnableSkill } from '../skill/skill.ts';
import { GB, MB } from '../units.ts';
import type { InstalledPackages } from './cache.ts';
import { InstallProgress } from './install-progress.ts';
import { type InstallTask, RESULTS, type TaskResult } from './protocol.ts';
import type { Registry } from './registries/registry.ts';

const LIMITS: Limits = {
  timeout: 600_000,
  cpu: 600_000,
  memory: 2 * GB,
  disk: 4 * GB,
  files: 200_000,
  output: MB,
  processes: 512,
  requests: 10_000,
  response: GB,
};

const MAX_RESULT_BYTES = MB;

/**
 * Supplied by a backend. Runs the install program in a new sandbox, with `tools` in place of a call's packages. Resolves
 * with whether it exited with 0, or with the error for which the sandbox stopped it.
 */
export type RunInstallScript = (
  skill: RunnableSkill,
  policy: EffectivePolicy,
  broker: Broker,
  tools: InstalledPackages | undefined,
  signal: AbortSignal,
) => Promise<boolean | SandboxError>;

/** How a review watches a job. Requests that the job's own policy would deny go to the `environment`'s network. */
export interface JobObservation extends Required<Pick<BrokerOptions, 'observer' | 'environment'>> {
  /** Gets all of the job's events, except those of its requests to the registries. */
  eventLog: EventLog;
  onDownload(file: string): void;
}

export interface JobContext {
  /** The call's policy. Only its deny list, its fixed host names and its settings for containers apply. */
  policy: EffectivePolicy;
  signal: AbortSignal;
  runScript: RunInstallScript;
  /** The job can reach only the origins of these. */
  sources?: Registry[];
  npmrc?: string;
  /** Holds uv or npm, for a sandbox that lacks it. */
  tools?: InstalledPackages;
  onProgress?: (message: string) => void;
  observation?: JobObservation;
}

function toHostPattern({ url }: Registry): Required<HostPattern> {
  const { hostname, port, protocol } = new URL(url);
  return { host: normalizeHost(hostname) ?? '', port: Number(port || (protocol === 'https:' ? 443 : 80)) };
}

function createInstallPolicy({ kind }: InstallTask, { policy, sources = [] }: JobContext): EffectivePolicy {
  const allow = sources.map((source) => ({
    ...toHostPattern(source),
    methods: ['GET', 'HEAD'],
    private: true,
    origin: 'a package registry',
  }));
  const secrets = new Map<string, SecretDefinition>();
  for (const [index, source] of sources.entries()) {
    const value = source.authorization?.replace(/^\S+ /, '');
    const hosts = [toHostPattern(source)];
    if (value)
      secrets.set(`REGISTRY_${index}`, { from: { kind: 'value', value }, hosts, in: ['header'], expose: false });
  }
  // What the operator mounted for the skill is not for a package's code, which can reach the registries.
  const native = kind === 'inventory' ? policy.native : undefined;
  return { ...policy, limits: LIMITS, env: {}, secrets, native, network: { ...policy.network, allow } };
}

/** npm and pip may have registries on one host, which then gets the settings of both. */
function toConnectionSettings({ sources = [] }: JobContext): FindConnectionSettings {
  return ({ host, port }) => {
    const all = sources.flatMap((source) => {
      const pattern = toHostPattern(source);
      return pattern.host === host && pattern.port === port ? (source.connection ?? []) : [];
    });
    return {
      certificates: [...new Set(all.flatMap(({ certificates = [] }) => certificates))],
      proxy: all.find(({ proxy }) => proxy)?.proxy,
      noProxy: all.map(({ noProxy }) => noProxy).join(),
    };
  };
}

/** Adds a registry's credentials to each request for it, as a secret's placeholder that the broker then replaces. */
function withCredentials(broker: Broker, { sources = [] }: JobContext): Broker {
  const send: Broker['network']['send'] = (request) => {
    const { origin, href = '' } = URL.parse(request.url) ?? {};
    const sameOrigin = sources.filter(({ url, authorization }) => authorization && new URL(url).origin === origin);
    const source =
      sameOrigin.toSorted((a, b) => b.url.length - a.url.length).find(({ url }) => href.startsWith(url)) ??
      sameOrigin[0];
    const value = source?.authorization?.replace(/ .*/, ` ${broker.env[`REGISTRY_${sources.indexOf(source)}`]}`);
    const headers = request.headers.filter(([name]) => name.toLowerCase() !== 'authorization');
    return broker.network.send({ ...request, headers: value ? [...headers, ['authorization', value]] : headers });
  };
  return { ...broker, env: { HOME: HOME_DIR, SANDBOX_REAL_MANAGERS: '1' }, network: { ...broker.network, send } };
}

/** The observed broker has none of the registries' credentials, and the registries' broker has no simulated rules. */
function openObservedBroker(
  skill: RunnableSkill,
  policy: EffectivePolicy,
  registries: Broker,
  { eventLog, observer, environment }: JobObservation,
): Broker {
  const observed = openBroker(skill, { ...policy, secrets: new Map() }, eventLog, { observer, environment });
  const send: Broker['network']['send'] = async (request) => {
    if (!decideRequest(policy.network, request).allowed) return observed.network.send(request);
    return registries.network.send(observeRequest(await observed.network.bufferBody(request), observer));
  };
  return { ...observed, env: { ...environment.env, ...registries.env }, network: { ...observed.network, send } };
}

function buildInstallSkill(task: InstallTask, { npmrc = '' }: JobContext): RunnableSkill {
  const files = Object.entries({ 'job.json': JSON.stringify(task), npmrc }).map(
    ([name, content]) => [name, { bytes: Buffer.from(content), executable: false }] as const,
  );
  const bytes = files.reduce((sum, [, file]) => sum + file.bytes.length, 0);
  return buildSkill({ folder: 'install' }, { files: new Map(files), digest: '', bytes, warnings: [] });
}

function installError(cause: string, details?: Record<string, unknown>): SandboxError {
  return new SandboxError(
    'MISSING_DEPENDENCY',
    `The skill's dependencies could not be installed: ${cause}`,
    "Check the packages' names and versions, and this machine's pip, uv and npm settings. An install can only read from the registries that those name.",
    details,
  );
}

/** A package manager sees only the sandbox's proxy, and blames that, so its `output` stays out of the message. */
function registryError(failure: string, output: string): SandboxError {
  return new SandboxError(
    'MISSING_DEPENDENCY',
    `The skill's dependencies could not be installed, because a request to the registry failed: ${failure}.`,
    "Check this machine's network connection, its proxy, and the registries in its pip, uv and npm settings. Then call again.",
    { output },
  );
}

/** `saveArchive` receives the installed packages, unless the task's result is null. */
export async function runInstallJob<Task extends InstallTask>(
  task: Task,
  context: JobContext,
  saveArchive?: (tar: Readable) => Promise<void>,
): Promise<TaskResult<Task['kind']>> {
  const { observation, signal } = context;
  const [skill, policy] = [buildInstallSkill(task, context), createInstallPolicy(task, context)];
  const progress = new InstallProgress(context.onProgress, observation?.onDownload);
  const eventLog = new EventLog('install', progress.onEvent);
  const connectionSettings = toConnectionSettings(context);
  await using registries = withCredentials(openBroker(skill, policy, eventLog, { connectionSettings }), context);
  // The job's command lines end up in a report, and a registry's path may hold a token.
  for (const { url } of context.sources ?? []) {
    const { origin, pathname } = new URL(url);
    if (pathname !== '/') observation?.eventLog.redactor.add(url.replace(/\/$/, ''), `${origin}/…`);
  }
  await using observed = observation && openObservedBroker(skill, policy, registries, observation);
  const broker = observed ?? registries;
  // The tools serve several jobs, so one job's sandbox must not release them.
  const tools = context.tools && { ...context.tools, [Symbol.dispose]() {} };
  const outcome = await context.runScript(skill, policy, broker, tools, signal);
  if (outcome instanceof SandboxError && ['CANCELED', 'INTERRUPTED'].includes(outcome.code)) throw outcome;
  const { registryFailure } = progress;
  if (outcome === false && registryFailure) throw registryError(registryFailure, broker.stderr.tail.trim());
  if (outcome !== true)
    throw installError(outcome ? outcome.message : broker.stderr.tail.trim(), { denials: eventLog.denials });

  const openOutput = (name: string, maxBytes: number) => {
    const file = broker.files.getDir(WORK_DIR)?.children.get(name);
    if (file?.kind !== 'file' || file.size > maxBytes)
      throw installError(`a package's code removed or replaced ${name}.`);
    return openContent(broker.files, file);
  };
  const json = await text(openOutput('result.json', MAX_RESULT_BYTES));
  const result: TaskResult<InstallTask['kind']> | undefined = tryOrUndefined(() =>
    RESULTS[task.kind].parse(parseJson(json)),
  );
  if (result === undefined) throw installError("a package's code replaced result.json.");
  // A package that was skipped stays skipped for as long as the cache keeps the install.
  const [skipped] = result && 'skipped' in result ? result.skipped : [];
  if (skipped && registryFailure) throw registryError(registryFailure, skipped.cause);
  if (result && saveArchive) await saveArchive(openOutput('packages.tar', LIMITS.disk));
  return result as TaskResult<Task['kind']>;
}
