/** The seccomp allow-list of a jailed process. A system call that has no rule here fails. */
import * as seccomp from '../../src/backends/seccomp.ts';

/** None of these takes a path, a network address or another process. The most frequent come first. */
const ALLOWED: seccomp.Syscall[][] = [
  // Descriptors that are already open.
  ['read', 'write', 'epoll_pwait', 'writev', 'pread64'],
  // Memory.
  ['mmap', 'munmap', 'mprotect', 'mremap', 'brk', 'membarrier', 'pkey_mprotect', 'pkey_alloc', 'pkey_free'],
  // The process's own threads and signal handlers.
  ['futex', 'set_robust_list', 'rseq', 'sched_yield', 'exit', 'exit_group', 'restart_syscall'],
  ['rt_sigaction', 'rt_sigprocmask', 'rt_sigreturn', 'sigaltstack'],
  // Time, randomness, and what V8 asks about the machine.
  ['clock_gettime', 'clock_getres', 'clock_nanosleep', 'nanosleep', 'gettimeofday', 'getrusage', 'getrandom'],
  ['getpid', 'gettid', 'getcpu', 'sched_getaffinity', 'sched_getparam', 'sched_getscheduler', 'uname', 'sysinfo'],
  // Node's `path` and `url` ask for the working directory, which is `/`.
  ['getcwd'],
];

const STDERR = 2;
const CLONE_THREAD = 0x10000;
/** `madvise` values that affect only the process's own pages. With others, root could take memory offline. */
const MEMORY_ADVICE = [0, 1, 2, 3, 4, 8, 10, 14, 15, 16];

const deny = seccomp.failWith(seccomp.EPERM);
const allowIf = (argument: number, values: number[], mask?: number) =>
  seccomp.byArgument({ argument, values, mask }, seccomp.allow, deny);

/** Returns the filter for the process `pid`. */
export function buildFilter(architecture: seccomp.Architecture, pid: number): Buffer {
  const rules: [seccomp.Syscall, seccomp.Verdict][] = [
    ['madvise', allowIf(2, MEMORY_ADVICE)],
    ...ALLOWED.flat().map((name): [seccomp.Syscall, seccomp.Verdict] => [name, seccomp.allow]),
    ['clone', allowIf(0, [CLONE_THREAD], CLONE_THREAD | seccomp.CLONE_NEW_NAMESPACES)],
    // A filter cannot read its flags, which are behind a pointer. On this error the C library falls back to `clone`.
    ['clone3', seccomp.failWith(seccomp.ENOSYS)],
    // The host learns of a forked worker's exit from the end of its stderr.
    ['close', seccomp.byArgument({ argument: 0, values: [STDERR] }, deny, seccomp.allow)],
    // `abort` signals the calling thread.
    ['tgkill', allowIf(0, [pid])],
  ];
  return seccomp.assembleFilter(architecture, rules, deny);
}
