/**
 * The known reasons why a machine stops bubblewrap, each with its fix. Several share one error message, so the kernel's
 * settings tell them apart. This file does no I/O.
 */
import { describeInstall } from '../packages/system-packages.ts';

export interface Machine {
  /** The real path of `bwrap`, which is what AppArmor matches. */
  bubblewrap: string;
  /** Whether the host's own process is under a seccomp filter, as it is in most containers. */
  hasSeccompFilter: boolean;
  isContainer: boolean;
  sysctl(name: string): string | undefined;
}

interface Cause {
  /** Completes "bubblewrap could not start a sandbox, because…". */
  cause: string;
  fix: string;
}

const NAMESPACE_REFUSED = /No permissions to creat|Creating new namespace failed: (Operation not|Permission)/;
/** Ubuntu lets the namespace be made, and then denies every capability in it. */
const CAPABILITY_REFUSED = /(loopback: Failed RTM_NEW\w+|setting up [ug]id map): (Operation not|Permission)/;
/** AppArmor and SELinux refuse with EACCES. For `/proc`, EPERM has another cause. */
const MOUNT_REFUSED = /(make \/ slave|mount tmpfs|pivot_root): Operation not|(slave|mount|pivot_root).*: Permission/;
const PROC_REFUSED = /(mount|mounting) proc.*: Operation not|max_user_namespaces: Read-only|overflow[ug]id/;
const NAMESPACE_LIMITS = ['user', 'mnt', 'pid', 'net', 'ipc', 'uts', 'cgroup'].map(
  (kind) => `user.max_${kind}_namespaces`,
);

const DISTRIBUTION_BUBBLEWRAP = '/usr/bin/bwrap';
/**
 * Ubuntu's own profile, under the name that later releases install it with. A second profile for the same program
 * would make AppArmor apply neither, which breaks Flatpak and GNOME after an upgrade.
 */
const INSTALL_HOST_PROFILE = [
  'sudo apt install bubblewrap apparmor-profiles',
  'sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/',
  'sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict',
].join(' && ');
/** The same rules as in `deploy/apparmor-profile`. It applies only to a container that names it. */
const CONTAINER_PROFILE = 'abi <abi/4.0>, profile skill-sandbox flags=(unconfined) { userns, }';
const INSTALL_CONTAINER_PROFILE = `echo '${CONTAINER_PROFILE}' | sudo tee /etc/apparmor.d/skill-sandbox && sudo apparmor_parser -r /etc/apparmor.d/skill-sandbox`;

/** A limit of the user's or of the cgroup's, as bubblewrap, Node or bash reports it. */
export const TASK_LIMIT = {
  stderr: /Resource temporarily unavailable|EAGAIN|uv_thread_create|pthread_create|max user processes/,
  fix: "Raise `ulimit -u`, a systemd unit's TasksMax, or a container's --pids-limit.",
};

/** The errors that have only one cause. */
const PLAIN_CAUSES: [stderr: RegExp, cause: string, fix: string | (() => string)][] = [
  [
    /kernel does not support user namespaces/,
    'the kernel has no user namespaces',
    'Use a kernel with CONFIG_USER_NS. On Windows, use WSL 2.',
  ],
  [TASK_LIMIT.stderr, 'too few processes and threads are allowed', TASK_LIMIT.fix],
  [
    /Unexpected capabilities but not setuid/,
    'this process has capabilities without being root',
    'Start it with none. In a systemd service, remove AmbientCapabilities.',
  ],
  [
    /Failed to create NETLINK_ROUTE socket/,
    'this process may not open a netlink socket',
    'In a systemd service, add AF_NETLINK to RestrictAddressFamilies.',
  ],
  [/execvp \/bin\/bash: No such file/, 'there is no /bin/bash', () => describeInstall('bash')],
  // The native backend runs these programs only as root, to switch to another user.
  [/unshare failed: Operation not/, 'this process is root without CAP_SYS_ADMIN', 'Run it as an ordinary user.'],
  [
    /spawn unshare ENOENT|(setpriv|mount): (command )?not found/,
    "root needs util-linux's unshare, mount and setpriv",
    'Install them, or run it as an ordinary user.',
  ],
];

const setSysctl = (name: string, value: number) =>
  `Run \`echo ${name}=${value} | sudo tee /etc/sysctl.d/99-${name}.conf && sudo sysctl --system\`.`;

const restrictsUserNamespaces = ({ sysctl }: Machine) => sysctl('kernel.apparmor_restrict_unprivileged_userns') === '1';

/** Where AppArmor restricts user namespaces, it does so for `apparmor=unconfined` too. */
function describeContainerFix(machine: Machine): string {
  const isRestricted = restrictsUserNamespaces(machine);
  const options = ['seccomp=unconfined', `apparmor=${isRestricted ? 'skill-sandbox' : 'unconfined'}`];
  const flags = [...options, 'systempaths=unconfined', 'label=disable'].map((option) => `--security-opt ${option}`);
  const start = `Start the container that this runs in with \`${flags.join(' ')}\`. Podman has \`unmask=ALL\` in place of \`systempaths\`.`;
  return isRestricted ? `On the container's host, run \`${INSTALL_CONTAINER_PROFILE}\`. ${start}` : start;
}

function describeAppArmorFix(machine: Machine): string {
  if (machine.isContainer) return describeContainerFix(machine);
  const install = `Install Ubuntu's profile for bubblewrap: \`${INSTALL_HOST_PROFILE}\`.`;
  if (machine.bubblewrap === DISTRIBUTION_BUBBLEWRAP) return install;
  return `${install} It covers only ${DISTRIBUTION_BUBBLEWRAP}, which must be the first bwrap on PATH.`;
}

function explainNamespaceLimit({ sysctl }: Machine): Cause {
  const zero = NAMESPACE_LIMITS.find((name) => sysctl(name) === '0');
  if (zero) return { cause: `the kernel setting ${zero} is 0`, fix: setSysctl(zero, 15_000) };
  return {
    cause: 'this user may create no more namespaces',
    fix: 'If this runs inside another sandbox, run it outside. Otherwise raise the limits that `sysctl user` lists.',
  };
}

export function findBubblewrapCause(stderr: string, machine: Machine): Cause | undefined {
  if (/Creating new namespace failed.*(ENOSPC|No space left)/.test(stderr)) return explainNamespaceLimit(machine);
  const [, cause, fix] = PLAIN_CAUSES.find(([pattern]) => pattern.test(stderr)) ?? [];
  if (cause && fix) return { cause, fix: typeof fix === 'string' ? fix : fix() };

  const isRefused = NAMESPACE_REFUSED.test(stderr);
  const debianSetting = 'kernel.unprivileged_userns_clone';
  if (isRefused && machine.sysctl(debianSetting) === '0')
    return { cause: `the kernel setting ${debianSetting} is 0`, fix: setSysctl(debianSetting, 1) };
  if (isRefused && machine.hasSeccompFilter)
    return {
      cause: 'a seccomp filter around this process forbids new namespaces',
      fix: `${describeContainerFix(machine)} In a systemd service, remove RestrictNamespaces.`,
    };
  if ((isRefused || CAPABILITY_REFUSED.test(stderr)) && restrictsUserNamespaces(machine))
    return { cause: 'AppArmor restricts user namespaces', fix: describeAppArmorFix(machine) };

  if (MOUNT_REFUSED.test(stderr))
    return { cause: 'a security profile forbids it to mount', fix: describeContainerFix(machine) };
  if (PROC_REFUSED.test(stderr))
    return {
      cause: 'parts of /proc are masked or read-only',
      fix: `${describeContainerFix(machine)} In a systemd service, remove ProtectKernelTunables, ProtectKernelLogs, ProtectHostname and ProcSubset.`,
    };
  return undefined;
}
