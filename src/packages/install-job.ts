/**
 * Runs `install.sh` in a sandbox of its own. That sandbox gets the package lists and nothing else from the call: no
 * skill files, input, variables or secrets. It can read from the registries, and can reach nothing else.
 */
import type { Readable } from 'node:stream';
import { type Broker, openBroker } from '../broker/broker.ts';
import { EventLog } from '../broker/event-log.ts';
import { openContent } from '../broker/files/scan.ts';
import { SandboxError } from '../errors.ts';
import { parseJson } from '../json.ts';
import type { EffectivePolicy } from '../policy/effective.ts';
import { type HostPattern, normalizeHost } from '../policy/hosts.ts';
import type { Limits } from '../policy/limits.ts';
import type { SecretDefinition } from '../policy/policy.ts';
import { HOME_DIR, WORK_DIR } from '../sandbox-paths.ts';
import { buildSkill, type RunnableSkill } from '../skill/skill.ts';
import { GB, MB } from '../units.ts';
import type { InstalledPackages } from './cache.ts';
import type { Registry, RegistryConfig } from './registries/registry.ts';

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

/**
 * Supplied by a backend. Runs `install.sh TASK` in a new sandbox, and resolves with whether it exited with 0, or with
 * the error for which the sandbox stopped it.
 */
export type RunInstallScript = (
  task: InstallJob['task'],
  skill: RunnableSkill,
  policy: EffectivePolicy,
  broker: Broker,
  tools?: InstalledPackages,
) => Promise<boolean | SandboxError>;

export interface InstallJob {
  /** A `probe` only asks whether the image already satisfies the Python requirements. */
  task: 'probe' | 'install';
  /** The files that the script finds in the skill's directory, by name. */
  lists: Record<string, string | undefined>;
  registries: RegistryConfig;
  /** The call's policy. Only its deny list, its fixed host names and its settings for the backend apply. */
  policy: EffectivePolicy;
  runScript: RunInstallScript;
  /** Receives the archive of installed packages. */
  saveArchive?: (tar: Readable) => Promise<void>;
}

function toHostPattern({ url }: Registry): Required<HostPattern> {
  const { hostname, port, protocol } = new URL(url);
  return { host: normalizeHost(hostname) ?? '', port: Number(port || (protocol === 'https:' ? 443 : 80)) };
}

function createInstallPolicy({ policy, registries: { sources, env } }: InstallJob): EffectivePolicy {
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
  return { ...policy, limits: LIMITS, env, secrets, network: { ...policy.network, allow } };
}

/** Adds a registry's credentials to each request for it, as a secret's placeholder that the broker then replaces. */
function withCredentials(broker: Broker, { sources, env }: RegistryConfig): Broker {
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
  return { ...broker, env: { HOME: HOME_DIR, ...env }, network: { send, requests: 0 } };
}

/** Returns the JSON that the script printed, parsed. Throws if the script failed. */
export async function runInstallJob(job: InstallJob): Promise<unknown> {
  const lists = Object.entries(job.lists).flatMap(([name, text]) =>
    text === undefined ? [] : [[name, { bytes: Buffer.from(text), executable: false }] as const],
  );
  const bytes = lists.reduce((sum, [, file]) => sum + file.bytes.length, 0);
  const skill = buildSkill({ folder: 'install' }, { files: new Map(lists), digest: '', bytes, warnings: [] });
  const [policy, eventLog] = [createInstallPolicy(job), new EventLog('install')];
  await using broker = openBroker(skill, policy, eventLog);
  const result = await job.runScript(job.task, skill, policy, withCredentials(broker, job.registries));

  if (result instanceof SandboxError && ['CANCELED', 'INTERRUPTED'].includes(result.code)) throw result;
  if (result !== true) {
    const errorText = result ? result.message : broker.stderr.tail.trim().split('\n').slice(-8).join('\n');
    throw new SandboxError(
      'MISSING_DEPENDENCY',
      `The skill's dependencies could not be installed: ${errorText}`,
      "Check the packages' names and versions, and this machine's pip and npm settings. An install can only read from the registries that those name.",
      { denials: eventLog.denials },
    );
  }
  if (job.saveArchive) {
    const tar = broker.files.getDir(WORK_DIR)?.children.get('dependencies.tar');
    if (tar?.kind !== 'file') throw corruptInstallError();
    await job.saveArchive(openContent(broker.files, tar));
  }
  try {
    return parseJson(broker.stdout.tail);
  } catch {
    throw corruptInstallError();
  }
}

export const corruptInstallError = () =>
  new SandboxError('MISSING_DEPENDENCY', 'A package spoiled the install.', "Check the skill's dependencies.");
