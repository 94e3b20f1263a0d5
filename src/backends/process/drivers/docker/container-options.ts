/** All that a container is, and is not, allowed. */
import type Docker from 'dockerode';
import type { Limits } from '../../../../policy/limits.ts';
import { MB } from '../../../../units.ts';

/** All that is fixed when a container is made. Calls that agree on it can take each other's. */
export interface SandboxConfig {
  image: string;
  runtime: string;
  limits: Pick<Limits, 'memory' | 'disk' | 'files' | 'processes'>;
  /** Room for the skill's own files and its dependencies. */
  loadBytes: number;
}

const INIT_USER = '2000:2000';
export const SKILL_USER = '2001:2001';
export const RUNTIME_DIR = '/opt/skill-sandbox';
export const OWNER_LABEL = 'skill-sandbox.owner';
/** The keeper, the agent and the engine's own helper get these on top of a skill's limits. */
export const AGENT_BYTES = 128 * MB;
const AGENT_TASKS = 24;
export const MAX_CORES = 2;

function formatTmpfsOptions(user: string, bytes: number, entries?: number): string {
  const [uid, gid] = user.split(':');
  // To the kernel, a size of 0 means no limit.
  const inodes = entries === undefined ? '' : `,nr_inodes=${entries + 1}`;
  return `exec,nosuid,nodev,mode=755,uid=${uid},gid=${gid},size=${Math.max(bytes, 1)}${inodes}`;
}

export function toContainerOptions(
  { image, runtime, limits, loadBytes }: SandboxConfig,
  owner: string,
): Docker.ContainerCreateOptions {
  const writable = formatTmpfsOptions(SKILL_USER, limits.disk, limits.files);
  // The kernel charges what is in a tmpfs as memory.
  const memory = limits.memory + limits.disk + loadBytes + AGENT_BYTES;
  return {
    Image: image,
    Labels: { [OWNER_LABEL]: owner },
    Hostname: 'sandbox',
    User: INIT_USER,
    Entrypoint: ['bash', `${RUNTIME_DIR}/keeper.sh`],
    Cmd: [],
    WorkingDir: '/',
    Healthcheck: { Test: ['NONE'] },
    // With these three and AutoRemove, the container goes when the host's connection does.
    AttachStdin: true,
    OpenStdin: true,
    StdinOnce: true,
    NetworkDisabled: true,
    HostConfig: {
      AutoRemove: true,
      Init: false,
      Runtime: runtime,
      NetworkMode: 'none',
      IpcMode: 'private',
      ReadonlyRootfs: true,
      CapDrop: ['ALL'],
      SecurityOpt: ['no-new-privileges'],
      LogConfig: { Type: 'none', Config: {} },
      Memory: memory,
      MemorySwap: memory,
      PidsLimit: limits.processes + AGENT_TASKS,
      CpuPeriod: 100_000,
      CpuQuota: MAX_CORES * 100_000,
      Ulimits: [
        { Name: 'core', Soft: 0, Hard: 0 },
        { Name: 'nofile', Soft: 4096, Hard: 4096 },
      ],
      ShmSize: 16 * MB,
      Tmpfs: {
        '/scratch': writable,
        '/tmp': writable,
        '/home/skill': writable,
        '/skill': formatTmpfsOptions(INIT_USER, loadBytes),
        '/run/sandbox': formatTmpfsOptions(INIT_USER, loadBytes),
      },
    },
  };
}
