/**
 * The same container as in `container-options.ts`, in the terms of Podman's own API. Through its imitation of Docker's,
 * Podman would pass its proxy variables and /etc/hosts on, and add writable directories that have no quota.
 */
import {
  type ContainerConfig,
  CPU_PERIOD,
  INIT_COMMAND,
  INIT_USER,
  listTmpfs,
  OWNER_LABEL,
  SHM_BYTES,
  SKILL_USER,
  toKernelLimits,
} from './container-options.ts';

const MAX_TASKS_OF_ALL_CONTAINERS = 32_768;

function toMount(destination: string, bytes: number, options: string[]) {
  const all = ['rw', 'nosuid', 'nodev', 'notmpcopyup', `size=${bytes}`, ...options];
  return { type: 'tmpfs', source: 'tmpfs', destination, options: all };
}

export function toPodmanSpec(config: ContainerConfig, owner: string): object {
  const { memory, hostTasks, cpuQuota, rlimits } = toKernelLimits(config);
  const mounts = listTmpfs(config);
  const skillDirs = mounts.filter(({ user }) => user === SKILL_USER).map(({ path }) => path);
  // As root, Podman 4 asks for more than it may set when it runs in a container or a VM without CAP_SYS_RESOURCE.
  const userTasks = config.engine.isRootless ? {} : { nproc: MAX_TASKS_OF_ALL_CONTAINERS };
  return {
    image: config.image,
    oci_runtime: config.runtime,
    labels: { [OWNER_LABEL]: owner },
    hostname: 'sandbox',
    user: INIT_USER,
    // Podman can give a tmpfs only to the container's own user, with `U`. The init process passes the skill's on, and
    // then drops the capability.
    entrypoint: [...INIT_COMMAND, SKILL_USER, ...skillDirs],
    cap_drop: ['ALL'],
    cap_add: ['CHOWN'],
    work_dir: '/',
    healthconfig: { Test: ['NONE'] },
    stdin: true,
    remove: true,
    stop_timeout: 0,
    init: false,
    systemd: 'false',
    httpproxy: false,
    env_host: false,
    privileged: false,
    no_new_privileges: true,
    read_only_filesystem: true,
    read_write_tmpfs: false,
    log_configuration: { driver: 'none' },
    // Podman would copy the host's /etc/hosts, and on Red Hat's systems the keys of the host's subscription.
    use_image_hosts: true,
    mask: ['/run/secrets'],
    netns: { nsmode: 'none' },
    // As on Docker, the agent of a traced run can then answer DNS queries on loopback.
    sysctl: { 'net.ipv4.ip_unprivileged_port_start': '0' },
    ipcns: { nsmode: 'private' },
    pidns: { nsmode: 'private' },
    utsns: { nsmode: 'private' },
    ...(config.engine.hasCgroupV2 && { cgroupns: { nsmode: 'private' } }),
    resource_limits: {
      memory: { limit: memory, swap: memory },
      pids: { limit: hostTasks },
      ...(cpuQuota && { cpu: { period: CPU_PERIOD, quota: cpuQuota } }),
    },
    r_limits: Object.entries({ ...userTasks, ...rlimits }).map(([type, value]) => ({ type, soft: value, hard: value })),
    mounts: [
      ...mounts.map(({ path, bytes }) => toMount(path, bytes, ['exec', 'mode=755', 'U'])),
      // Podman's own would be read-only, like the root.
      toMount('/dev/shm', SHM_BYTES, ['noexec', 'mode=1777']),
    ],
  };
}
