/**
 * The known reasons why a machine stops bubblewrap, each with its fix. Several share one error message, so the kernel's
 * settings tell them apart. This file does no I/O.
 */
import { quoteForShell } from '../display-text.ts';

export interface Machine {
  /** The real path of `bwrap`, which is what AppArmor matches. */
  bubblewrap: string;
  /** Whether that is the copy in the user's cache. */
  isDownloaded: boolean;
  /** Whether the host's own process is under a seccomp filter, as it is in most containers. */
  hasSeccompFilter: boolean;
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
const MOUNT_REFUSED = /(Failed to make \/ slave|Failed to mount tmpfs|pivot_root): (Operation not|Permission)/;
const PROC_REFUSED = /(mount|mounting) proc.*: Operation not|max_user_namespaces: Read-only/;
const NAMESPACE_LIMITS = ['user', 'mnt', 'pid', 'net', 'ipc', 'uts', 'cgroup'].map(
  (kind) => `user.max_${kind}_namespaces`,
);
const CONTAINER_FIX =
  'Start the container that this runs in with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`. For Podman, the last is `unmask=ALL`, and SELinux needs `label=disable` too.';

const setSysctl = (name: string, value: number) =>
  `Run \`echo ${name}=${value} | sudo tee /etc/sysctl.d/99-${name}.conf && sudo sysctl --system\`.`;

function describeAppArmorFix({ bubblewrap, isDownloaded }: Machine): string {
  // A profile for a path that the user can write would lift the restriction for any program that is put there.
  const [install, path] = isDownloaded ? ['sudo apt install bubblewrap && ', '/usr/bin/bwrap'] : ['', bubblewrap];
  const profile = `abi <abi/4.0>, profile skill-sandbox-bwrap "${path}" flags=(unconfined) { userns, }`;
  const file = '/etc/apparmor.d/skill-sandbox-bwrap';
  return `Give bubblewrap a profile that allows them: \`${install}echo ${quoteForShell(profile)} | sudo tee ${file} && sudo apparmor_parser -r ${file}\`.`;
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
  if (stderr.includes('kernel does not support user namespaces'))
    return {
      cause: 'the kernel has no user namespaces',
      fix: 'Use a kernel with CONFIG_USER_NS. On Windows, use WSL 2.',
    };

  const isRefused = NAMESPACE_REFUSED.test(stderr);
  const debianSetting = 'kernel.unprivileged_userns_clone';
  if (isRefused && machine.sysctl(debianSetting) === '0')
    return { cause: `the kernel setting ${debianSetting} is 0`, fix: setSysctl(debianSetting, 1) };
  if (isRefused && machine.hasSeccompFilter)
    return {
      cause: 'a seccomp filter around this process forbids new namespaces',
      fix: `${CONTAINER_FIX} In a systemd service, remove RestrictNamespaces.`,
    };
  if (
    (isRefused || CAPABILITY_REFUSED.test(stderr)) &&
    machine.sysctl('kernel.apparmor_restrict_unprivileged_userns') === '1'
  )
    return { cause: 'AppArmor restricts user namespaces', fix: describeAppArmorFix(machine) };

  if (MOUNT_REFUSED.test(stderr)) return { cause: 'a security profile forbids it to mount', fix: CONTAINER_FIX };
  if (PROC_REFUSED.test(stderr))
    return { cause: 'parts of /proc are masked or read-only, as they are in a container', fix: CONTAINER_FIX };
  // The native backend runs `unshare` only as root, to prepare the switch to another user.
  if (/unshare failed: Operation not/.test(stderr))
    return { cause: 'this process is root without CAP_SYS_ADMIN', fix: 'Run it as an ordinary user.' };
  return undefined;
}
