/** Asks the engine what it is and what it can enforce. Docker and Podman answer in different forms. */
import type { IncomingMessage } from 'node:http';
import type Docker from 'dockerode';
import { SandboxError } from '../../../../errors.ts';
import { requestEngine } from './engine.ts';

/** Podman's own API. Its imitation of Docker's lacks some options, and does not say which cgroups a user has. */
export const PODMAN_API = '/v4.0.0/libpod';

export interface EngineInfo {
  /** Such as "Docker 28.5.2". */
  name: string;
  isPodman: boolean;
  isRootless: boolean;
  isSnap: boolean;
  hasCgroupV2: boolean;
  /** What the engine says. Each container's own limits are checked as it starts. */
  canLimit: Record<'memory' | 'processes' | 'cores', boolean>;
  defaultRuntime: string;
  /** The program of each runtime, by name. Podman does not list them. */
  runtimes?: Record<string, string | undefined>;
}

interface DockerInfo {
  ServerVersion: string;
  DockerRootDir?: string;
  CgroupVersion?: string;
  MemoryLimit?: boolean;
  CpuCfsQuota?: boolean;
  PidsLimit?: boolean;
  SecurityOptions?: string[];
  DefaultRuntime: string;
  Runtimes?: Record<string, { path?: string; runtimeType?: string }>;
}

interface PodmanInfo {
  version: { Version: string };
  host: {
    cgroupVersion: string;
    cgroupControllers: string[] | null;
    ociRuntime: { name: string };
    security: { rootless: boolean };
  };
}

export function parseDockerInfo(info: DockerInfo): EngineInfo {
  const runtimes = Object.entries(info.Runtimes ?? {});
  return {
    name: `Docker ${info.ServerVersion}`,
    isPodman: false,
    isRootless: info.SecurityOptions?.includes('name=rootless') ?? false,
    isSnap: info.DockerRootDir?.startsWith('/var/snap/') ?? false,
    hasCgroupV2: info.CgroupVersion === '2',
    canLimit: {
      memory: info.MemoryLimit !== false,
      processes: info.PidsLimit !== false,
      cores: info.CpuCfsQuota !== false,
    },
    defaultRuntime: info.DefaultRuntime,
    runtimes: Object.fromEntries(runtimes.map(([name, { path, runtimeType }]) => [name, path ?? runtimeType])),
  };
}

export function parsePodmanInfo({ version, host }: PodmanInfo): EngineInfo {
  const [isRootless, hasCgroupV2] = [host.security.rootless, host.cgroupVersion === 'v2'];
  const controllers = isRootless && !hasCgroupV2 ? [] : (host.cgroupControllers ?? []);
  const has = (controller: string) => controllers.includes(controller);
  return {
    name: `Podman ${version.Version}`,
    isPodman: true,
    isRootless,
    isSnap: false,
    hasCgroupV2,
    canLimit: { memory: has('memory'), processes: has('pids'), cores: has('cpu') },
    defaultRuntime: host.ociRuntime.name,
  };
}

/** Resolves with whether the engine is Podman. */
export async function pingEngine(docker: Docker, signal?: AbortSignal): Promise<boolean> {
  const response = await requestEngine<IncomingMessage>(docker, 'GET', '/_ping', { signal, isStream: true });
  return 'libpod-api-version' in response.on('error', () => {}).resume().headers;
}

export async function readEngineInfo(docker: Docker, isPodman: boolean, signal?: AbortSignal): Promise<EngineInfo> {
  return isPodman
    ? parsePodmanInfo(await requestEngine(docker, 'GET', `${PODMAN_API}/info`, { signal }))
    : parseDockerInfo(await requestEngine(docker, 'GET', '/info', { signal }));
}

function suggestCgroups({ isRootless, hasCgroupV2 }: EngineInfo): string {
  if (!isRootless)
    return "Turn on the memory and pids controllers of cgroups on the engine's machine. Some kernels, such as a Raspberry Pi's, need cgroup_enable=memory on their command line.";
  if (!hasCgroupV2)
    return 'A rootless engine needs cgroup v2. Boot with systemd.unified_cgroup_hierarchy=1, or use an engine that runs as root.';
  return 'Start the engine with `systemctl --user`. If it runs that way, put "Delegate=cpu memory pids" under [Service] in /etc/systemd/system/user@.service.d/delegate.conf, run `systemctl daemon-reload`, and log in again.';
}

/** Returns the engine, unless one of the limits that every container needs is missing from `canLimit`. */
export function assertCanLimit(engine: EngineInfo, canLimit = engine.canLimit): EngineInfo {
  const cannotLimit = (['memory', 'processes'] as const).filter((name) => !canLimit[name]);
  if (cannotLimit.length === 0) return engine;
  const message = `${engine.name} cannot limit a container's ${cannotLimit.join(' or ')}. Nothing was run.`;
  throw new SandboxError('BACKEND_UNAVAILABLE', message, suggestCgroups(engine), { cannotLimit });
}
