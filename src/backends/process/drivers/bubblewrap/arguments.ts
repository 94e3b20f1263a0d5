/** The options that bubblewrap is started with: namespaces, privileges, mounts and kernel limits. */
import { HOME_DIR, WORK_DIR } from '../../../../sandbox-paths.ts';
import { AGENT_TASKS, type SandboxSettings } from '../../driver.ts';
import { CALL_DIR, PACKAGES_DIR, RUNTIME_DIR, WRITABLE_DIRS, type WritableMount } from '../../layout.ts';
import { PROGRAMS_DIR } from './call-files.ts';
import type { HostView } from './host-view.ts';
import type { Mount } from './policy-mounts.ts';
import { SYSTEM_PATH } from './system-paths.ts';

/** The descriptors on which bubblewrap reads its options and the seccomp filter, and reports the init process's pid. */
export const [OPTIONS_FD, SECCOMP_FD, INFO_FD] = [3, 4, 5];
/** The ids that a skill sees as its own. They have no bearing on its rights on the host. */
export type SandboxUser = { uid: number; gid: number };
export const DEFAULT_USER: SandboxUser = { uid: 2001, gid: 2001 };
export const SNAPSHOT_PATH = `${CALL_DIR}/agent.snapshot`;
const MAX_OPEN_FILES = 4096;
const DEVICES = ['null', 'zero', 'full', 'random', 'urandom'];

export const createEtcFiles = ({ uid, gid }: SandboxUser) => ({
  passwd: `root:x:0:0::/root:/bin/false\nskill:x:${uid}:${gid}::${HOME_DIR}:/bin/bash\nnobody:x:65534:65534::/:/bin/false\n`,
  group: `root:x:0:\nskill:x:${gid}:\nnogroup:x:65534:\n`,
  hostname: 'sandbox\n',
  hosts: '127.0.0.1 localhost sandbox\n::1 localhost\n',
  'resolv.conf': 'nameserver 127.0.0.1\n',
  'nsswitch.conf': 'passwd: files\ngroup: files\nhosts: files dns\n',
});

export interface SandboxPlan extends HostView {
  limits: SandboxSettings['limits'];
  /** Mounted after everything else. */
  workspace: WritableMount[];
  /** Writable, and in place of those if the workspace is not copied. */
  overlays: Mount[];
  user: SandboxUser;
  isTraced: boolean;
}

/**
 * A review's DNS server listens on port 53, which takes a capability. `--dev` and `--disable-userns` each nest a second
 * user namespace, where that capability is void. The seccomp filter alone then prevents new namespaces.
 */
const TRACED_PRIVILEGES = [
  ['--cap-add', 'CAP_NET_BIND_SERVICE', '--tmpfs', '/dev', '--symlink', '/proc/self/fd', '/dev/fd'],
  ...DEVICES.map((name) => ['--dev-bind', `/dev/${name}`, `/dev/${name}`]),
  ...['stdin', 'stdout', 'stderr'].map((name, fd) => ['--symlink', `/proc/self/fd/${fd}`, `/dev/${name}`]),
].flat();
const ORDINARY_PRIVILEGES = ['--disable-userns', '--dev', '/dev'];

const tmpfs = (dir: string, bytes: number) => ['--size', String(Math.max(bytes, 1)), '--tmpfs', dir];

export function toBubblewrapOptions(plan: SandboxPlan): string[] {
  const { limits, mounts, hiddenDirs, hiddenFiles, workspace, overlays, user, programDirs, isTraced } = plan;
  const packageDirs = [`${PACKAGES_DIR}/python/bin`, `${PACKAGES_DIR}/node_modules/.bin`];
  const path = [...packageDirs, `${PROGRAMS_DIR}/bin`, ...programDirs, ...SYSTEM_PATH, `${HOME_DIR}/.local/bin`];
  return [
    ['--unshare-all', '--unshare-user', '--uid', String(user.uid), '--gid', String(user.gid), '--hostname', 'sandbox'],
    ['--cap-drop', 'ALL', '--seccomp', String(SECCOMP_FD), '--info-fd', String(INFO_FD)],
    ['--die-with-parent', '--new-session'],
    isTraced ? TRACED_PRIVILEGES : ORDINARY_PRIVILEGES,
    ['--proc', '/proc'],
    tmpfs('/dev/shm', limits.memory),
    ...WRITABLE_DIRS.map((dir) => tmpfs(dir, limits.disk)),
    ...mounts.map(({ source, target }) => ['--ro-bind', source, target]),
    ...hiddenFiles.map((file) => ['--ro-bind', '/dev/null', file]),
    ...hiddenDirs.map((dir) => ['--tmpfs', dir]),
    ...workspace.map(({ path, bytes }) => tmpfs(path, bytes + limits.disk)),
    ...overlays.map(({ source, target }) => ['--bind', source, target]),
    ['--symlink', `${PACKAGES_DIR}/node_modules`, '/node_modules'],
    // The root and /dev have no size limit. Through /proc, the skill could write to the init process's memory.
    ...['/', '/dev', '/proc', ...hiddenDirs].map((dir) => ['--remount-ro', dir]),
    ['--chdir', WORK_DIR, '--clearenv', '--setenv', 'PATH', path.join(':'), '--setenv', 'LANG', 'C.UTF-8'],
  ].flat();
}

/** The process limit is set inside the user namespace, where the kernel counts only the sandbox's own processes. */
export function toAgentCommand({ processes }: SandboxSettings['limits'], hasSnapshot: boolean): string[] {
  // If the limit on open files cannot be set, it is lower already.
  const limits = `ulimit -n ${MAX_OPEN_FILES} 2>&-; ulimit -c 0 -u ${processes + AGENT_TASKS}`;
  // bubblewrap passes on the descriptors that the host has inherited, and one of a folder would lead out of the sandbox.
  const closeInherited = `for path in /proc/self/fd/*; do fd=\${path##*/}; ((fd < 3)) || exec {fd}>&-; done`;
  const node = `${PROGRAMS_DIR}/bin/node${hasSnapshot ? ` --snapshot-blob ${SNAPSHOT_PATH}` : ''}`;
  return ['/bin/bash', '-c', `${closeInherited}; ${limits} && . ${RUNTIME_DIR}/start-agent.sh ${node}`];
}
