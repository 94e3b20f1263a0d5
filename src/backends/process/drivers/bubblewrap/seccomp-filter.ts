/** The seccomp filter of a native sandbox. It has to suit any program, so it lists what is refused. */
import * as seccomp from '../../../seccomp.ts';

/** System calls that need a capability are not listed, because no process in the sandbox has one that they accept. */
const FORBIDDEN: seccomp.Syscall[][] = [
  // New namespaces and mounts.
  ['unshare', 'setns', 'mount', 'umount2', 'pivot_root', 'chroot'],
  ['open_tree', 'move_mount', 'fsopen', 'fsconfig', 'fsmount', 'fspick', 'mount_setattr'],
  // What namespaces do not separate: the user's keyring, the kernel's log, and files by handle.
  ['keyctl', 'add_key', 'request_key', 'syslog', 'name_to_handle_at', 'open_by_handle_at', 'quotactl', 'quotactl_fd'],
  // Large parts of the kernel that ordinary programs do not use.
  ['bpf', 'perf_event_open', 'userfaultfd', 'fanotify_init'],
  // Ways to take over the init process, which has the same user as the skill.
  ['process_vm_writev', 'pidfd_getfd'],
];

/** These fail as if the kernel lacked them, so that programs use their fallbacks. */
const UNAVAILABLE: seccomp.Syscall[][] = [
  // A filter can read neither the flags of `clone3` nor the operations in a ring.
  ['clone3', 'io_uring_setup', 'io_uring_enter', 'io_uring_register'],
  // These hold memory that belongs to no process, and so could not be measured.
  ['memfd_create', 'memfd_secret', 'shmget', 'semget', 'msgget', 'mq_open', 'vmsplice'],
];

/** Unix, IPv4, IPv6 and netlink. Some other families, such as vsock, reach beyond a network namespace. */
const SOCKET_FAMILIES = [1, 2, 10, 16];
const EAFNOSUPPORT = 97;
const INIT_PID = 1;

export function buildNativeFilter(architecture: seccomp.Architecture): Buffer {
  const { allow, byArgument, failWith } = seccomp;
  const deny = failWith(seccomp.EPERM);
  const forAll = (names: seccomp.Syscall[][], verdict: seccomp.Verdict) =>
    names.flat().map((name): [seccomp.Syscall, seccomp.Verdict] => [name, verdict]);
  const byFamily = byArgument({ argument: 0, values: SOCKET_FAMILIES }, allow, failWith(EAFNOSUPPORT));
  const rules: [seccomp.Syscall, seccomp.Verdict][] = [
    ['clone', byArgument({ argument: 0, mask: seccomp.CLONE_NEW_NAMESPACES, values: [0] }, allow, deny)],
    // The init process dies with the host, and takes the sandbox with it. A debugger could turn that off.
    ['ptrace', byArgument({ argument: 1, values: [INIT_PID] }, deny, allow)],
    ...forAll([['socket', 'socketpair']], byFamily),
    ...forAll(FORBIDDEN, deny),
    ...forAll(UNAVAILABLE, failWith(seccomp.ENOSYS)),
  ];
  return seccomp.assembleFilter(architecture, rules, seccomp.allowIfKnown);
}
