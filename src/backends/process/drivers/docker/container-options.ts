/** The options that a container is created with: its users, mounts, privileges and kernel limits. */
import { basename } from 'node:path';
import type Docker from 'dockerode';
import type { Limits } from '../../../../policy/limits.ts';
import { KB, MB } from '../../../../units.ts';
import { AGENT_BYTES, AGENT_TASKS, type SandboxConfig } from '../../driver.ts';
import { LOADED_DIRS, listWritableMounts, RUNTIME_DIR, type WritableMount } from '../../layout.ts';
import type { EngineInfo } from './engine-info.ts';

/** Everything that is fixed when a container is created. Calls with equal configurations can share spare containers. */
export interface ContainerConfig {
  engine: EngineInfo;
  image: string;
  runtime: string;
  isGvisor: boolean;
  limits: Pick<Limits, 'memory' | 'disk' | 'files' | 'processes'>;
  loadBytes: number;
  workspace?: WritableMount[];
}

export const INIT_USER = '2000:2000';
export const SKILL_USER = '2001:2001';
/** Its value identifies the host process that created the container. */
export const OWNER_LABEL = 'skill-sandbox.owner';
export const MAX_CORES = 2;
/** `loadBytes` is rounded up to this, so that most skills have the same configuration. */
const LOAD_STEP_BYTES = 16 * MB;
/** The memory that the kernel and the agent need to keep track of one file of a workspace. */
const ENTRY_BYTES = 3 * KB;
/** The memory of gVisor's own kernel, which shares the container's cgroup. */
const GVISOR_BYTES = 128 * MB;
export const CPU_PERIOD = 100_000;
export const SHM_BYTES = 16 * MB;
export const INIT_COMMAND = ['bash', `${RUNTIME_DIR}/init.sh`];

export function toContainerConfig(config: SandboxConfig, engine: EngineInfo): ContainerConfig {
  const { image, settings, loadBytes, workspace } = config;
  const { memory, disk, files, processes } = settings.limits;
  const runtime = settings.container.runtime ?? engine.defaultRuntime;
  return {
    engine,
    image,
    runtime,
    isGvisor: /runsc|gvisor/.test(basename(engine.runtimes?.[runtime] || runtime)),
    limits: { memory, disk, files, processes },
    loadBytes: (Math.floor(loadBytes / LOAD_STEP_BYTES) + 1) * LOAD_STEP_BYTES,
    workspace,
  };
}

/** Returns the limits that the kernel is to enforce. `tasks` counts processes and threads inside the container. */
export function toKernelLimits({ engine, limits, loadBytes, workspace = [], isGvisor }: ContainerConfig) {
  const copyBytes = workspace.reduce((sum, { bytes, entries }) => sum + bytes + entries * ENTRY_BYTES, 0);
  const tasks = limits.processes + AGENT_TASKS;
  return {
    // The kernel counts the contents of a tmpfs as memory.
    memory: limits.memory + limits.disk + loadBytes + copyBytes + AGENT_BYTES + (isGvisor ? GVISOR_BYTES : 0),
    tasks,
    // gVisor needs several threads of the host for each task, and crashes if it cannot start one.
    hostTasks: isGvisor ? 8 * tasks + 256 : tasks,
    // CPU time is limited by measuring it, so a container can do without this.
    cpuQuota: engine.canLimit.cores ? MAX_CORES * CPU_PERIOD : undefined,
    // Linux would count all containers' tasks together against `nproc`, since they run as the same user.
    rlimits: { core: 0, nofile: 4096, ...(isGvisor && { nproc: tasks }) },
  };
}

export interface Tmpfs {
  path: string;
  user: string;
  bytes: number;
  inodes?: number;
}

export function listTmpfs({ limits, loadBytes, workspace }: ContainerConfig): Tmpfs[] {
  // To the kernel, a size or an inode count of 0 means no limit.
  const writable = listWritableMounts(workspace).map(({ path, bytes, entries }) => ({
    path,
    user: SKILL_USER,
    bytes: Math.max(bytes + limits.disk, 1),
    inodes: entries + limits.files + 1,
  }));
  return [...writable, ...LOADED_DIRS.map((path) => ({ path, user: INIT_USER, bytes: loadBytes }))];
}

function toTmpfsOptions({ user, bytes, inodes }: Tmpfs): string {
  const [uid, gid] = user.split(':');
  return `exec,nosuid,nodev,mode=755,uid=${uid},gid=${gid},size=${bytes}${inodes ? `,nr_inodes=${inodes}` : ''}`;
}

export function toContainerOptions(config: ContainerConfig, owner: string): Docker.ContainerCreateOptions {
  const { engine, image, runtime } = config;
  const { memory, hostTasks, cpuQuota, rlimits } = toKernelLimits(config);
  return {
    Image: image,
    Labels: { [OWNER_LABEL]: owner },
    Hostname: 'sandbox',
    User: INIT_USER,
    Entrypoint: INIT_COMMAND,
    Cmd: [],
    WorkingDir: '/',
    Healthcheck: { Test: ['NONE'] },
    // With these three and AutoRemove, the container is removed as soon as the host's connection closes.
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
      // With cgroup v2, only a namespace makes /sys/fs/cgroup show the container's own cgroup.
      ...(engine.hasCgroupV2 && { CgroupnsMode: 'private' }),
      ReadonlyRootfs: true,
      CapDrop: ['ALL'],
      SecurityOpt: ['no-new-privileges'],
      LogConfig: { Type: 'none', Config: {} },
      Memory: memory,
      MemorySwap: memory,
      PidsLimit: hostTasks,
      ...(cpuQuota && { CpuPeriod: CPU_PERIOD, CpuQuota: cpuQuota }),
      Ulimits: Object.entries(rlimits).map(([Name, value]) => ({ Name, Soft: value, Hard: value })),
      ShmSize: SHM_BYTES,
      Tmpfs: Object.fromEntries(listTmpfs(config).map((tmpfs) => [tmpfs.path, toTmpfsOptions(tmpfs)])),
    },
  };
}
