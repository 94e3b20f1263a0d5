/** The options that a container is created with: its users, mounts, privileges and kernel limits. */
import type Docker from 'dockerode';
import type { Limits } from '../../../../policy/limits.ts';
import { KB, MB } from '../../../../units.ts';
import { AGENT_BYTES, AGENT_TASKS, type SandboxConfig } from '../../driver.ts';
import { LOADED_DIRS, listWritableMounts, RUNTIME_DIR, type WritableMount } from '../../layout.ts';
import { unavailableError } from './engine.ts';

/** Everything that is fixed when a container is created. Calls with equal configurations can share spare containers. */
export interface ContainerConfig {
  image: string;
  runtime: string;
  limits: Pick<Limits, 'memory' | 'disk' | 'files' | 'processes'>;
  loadBytes: number;
  workspace?: WritableMount[];
}

const INIT_USER = '2000:2000';
export const SKILL_USER = '2001:2001';
/** Its value identifies the host process that created the container. */
export const OWNER_LABEL = 'skill-sandbox.owner';
export const MAX_CORES = 2;
/** `loadBytes` is rounded up to this, so that most skills have the same configuration. */
const LOAD_STEP_BYTES = 16 * MB;
/** The memory that the kernel and the agent need to keep track of one file of a workspace. */
const ENTRY_BYTES = 3 * KB;

export function toContainerConfig({ image, settings, loadBytes, workspace }: SandboxConfig): ContainerConfig {
  const { memory, disk, files, processes } = settings.limits;
  const rounded = (Math.floor(loadBytes / LOAD_STEP_BYTES) + 1) * LOAD_STEP_BYTES;
  return {
    image,
    runtime: settings.container.runtime,
    limits: { memory, disk, files, processes },
    loadBytes: rounded,
    workspace,
  };
}

export function assertSeccomp(hasSeccomp: boolean, runtime: string): void {
  // gVisor handles system calls itself, and has its seccomp filter on the outside.
  if (hasSeccomp || /runsc|gvisor/.test(runtime)) return;
  throw unavailableError(
    'The Docker engine applies no seccomp filter, so a skill could make any system call. Nothing was run.',
    'Set "seccomp-profile" to "builtin" in the engine\'s daemon.json, or remove that key, and restart the engine. Or use gVisor, with "container: {runtime: runsc}" in the policy.',
  );
}

function toTmpfsOptions(user: string, bytes: number, entries?: number): string {
  const [uid, gid] = user.split(':');
  // To the kernel, a size or an inode count of 0 means no limit.
  const inodes = entries === undefined ? '' : `,nr_inodes=${entries + 1}`;
  return `exec,nosuid,nodev,mode=755,uid=${uid},gid=${gid},size=${Math.max(bytes, 1)}${inodes}`;
}

export function toContainerOptions(config: ContainerConfig, owner: string): Docker.ContainerCreateOptions {
  const { image, runtime, limits, loadBytes } = config;
  const writable = listWritableMounts(config.workspace);
  const copyBytes = (config.workspace ?? []).reduce(
    (sum, { bytes, entries }) => sum + bytes + entries * ENTRY_BYTES,
    0,
  );
  // The kernel counts the contents of a tmpfs as memory.
  const memory = limits.memory + limits.disk + loadBytes + copyBytes + AGENT_BYTES;
  return {
    Image: image,
    Labels: { [OWNER_LABEL]: owner },
    Hostname: 'sandbox',
    User: INIT_USER,
    Entrypoint: ['bash', `${RUNTIME_DIR}/init.sh`],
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
      Tmpfs: Object.fromEntries([
        ...writable.map(({ path, bytes, entries }) => [
          path,
          toTmpfsOptions(SKILL_USER, bytes + limits.disk, entries + limits.files),
        ]),
        ...LOADED_DIRS.map((dir) => [dir, toTmpfsOptions(INIT_USER, loadBytes)]),
      ]),
    },
  };
}
