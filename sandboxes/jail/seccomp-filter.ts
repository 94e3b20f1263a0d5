/** Builds the seccomp allow-list as a classic BPF program. A system call that has no rule here fails with `EPERM`. */

export const ARCHITECTURES = {
  x64: { audit: 0xc000003e, column: 0 },
  arm64: { audit: 0xc00000b7, column: 1 },
} as const;
export type Architecture = keyof typeof ARCHITECTURES;

/** The number of each system call on x86-64 and on arm64. Being listed here does not allow a call. */
export const SYSCALLS = {
  brk: [12, 214],
  clock_getres: [229, 114],
  clock_gettime: [228, 113],
  clock_nanosleep: [230, 115],
  clone: [56, 220],
  clone3: [435, 435],
  close: [3, 57],
  close_range: [436, 436],
  epoll_pwait: [281, 22],
  execve: [59, 221],
  exit: [60, 93],
  exit_group: [231, 94],
  fcntl: [72, 25],
  futex: [202, 98],
  getcpu: [309, 168],
  getcwd: [79, 17],
  getpid: [39, 172],
  getrandom: [318, 278],
  getrusage: [98, 165],
  gettid: [186, 178],
  gettimeofday: [96, 169],
  io_uring_enter: [426, 426],
  io_uring_setup: [425, 425],
  kill: [62, 129],
  madvise: [28, 233],
  membarrier: [324, 283],
  mmap: [9, 222],
  mprotect: [10, 226],
  mremap: [25, 216],
  munmap: [11, 215],
  nanosleep: [35, 101],
  openat: [257, 56],
  pkey_alloc: [330, 289],
  pkey_free: [331, 290],
  pkey_mprotect: [329, 288],
  prctl: [157, 167],
  pread64: [17, 67],
  prlimit64: [302, 261],
  read: [0, 63],
  restart_syscall: [219, 128],
  rseq: [334, 293],
  rt_sigaction: [13, 134],
  rt_sigprocmask: [14, 135],
  rt_sigreturn: [15, 139],
  sched_getaffinity: [204, 123],
  sched_getparam: [143, 121],
  sched_getscheduler: [145, 120],
  sched_yield: [24, 124],
  seccomp: [317, 277],
  set_robust_list: [273, 99],
  sigaltstack: [131, 132],
  socket: [41, 198],
  sysinfo: [99, 179],
  tgkill: [234, 131],
  uname: [63, 160],
  write: [1, 64],
  writev: [20, 66],
} as const;
export type Syscall = keyof typeof SYSCALLS;

export const syscallNumber = (name: Syscall, architecture: Architecture): number =>
  SYSCALLS[name][ARCHITECTURES[architecture].column];

/** None of these takes a path, a network address or another process. The most frequent come first. */
const ALLOWED: Syscall[][] = [
  // Descriptors that are already open.
  ['read', 'write', 'epoll_pwait', 'writev', 'pread64', 'close'],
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

export const EPERM = 1;
const ENOSYS = 38;
const [ALLOW, KILL_PROCESS, ERRNO] = [0x7fff0000, 0x80000000, 0x50000];
/** On x86-64 this bit selects the x32 interface, which has the same architecture code and other numbers. */
const X32_BIT = 0x40000000;
const CLONE_THREAD = 0x10000;
const CLONE_NEW_NAMESPACES = 0x7e020000;
/** `madvise` values that affect only the process's own pages. With others, root could take memory offline. */
const MEMORY_ADVICE = [0, 1, 2, 3, 4, 8, 10, 14, 15, 16];

type Instruction = [code: number, ifTrue: number, ifFalse: number, operand: number];
/** Offsets in `struct seccomp_data`. Both architectures are little-endian, so an argument's low word comes first. */
const [NUMBER, ARCHITECTURE, FIRST_ARGUMENT] = [0, 4, 16];
const load = (offset: number): Instruction => [0x20, 0, 0, offset];
const and = (mask: number): Instruction => [0x54, 0, 0, mask];
const skipIfEqual = (value: number, count: number): Instruction => [0x15, count, 0, value];
const skipUnlessEqual = (value: number, count: number): Instruction => [0x15, 0, count, value];
const skipIfBelow = (value: number, count: number): Instruction => [0x35, 0, count, value];
const returnAction = (action: number): Instruction => [0x06, 0, 0, action];

/** Allows the call if the masked argument is in `values`. Only for arguments whose high 32 bits the kernel ignores. */
function allowIf(argument: number, values: number[], mask = 0xffffffff): Instruction[] {
  const tests = values.map((value, index) => skipIfEqual(value, values.length - index));
  return [load(FIRST_ARGUMENT + 8 * argument), and(mask), ...tests, returnAction(ERRNO | EPERM), returnAction(ALLOW)];
}

/** Returns the filter for the process `pid`, as an array of `struct sock_filter`. */
export function buildFilter(architecture: Architecture, pid: number): Buffer {
  const rule = (name: Syscall, body: Instruction[]) => [
    skipUnlessEqual(syscallNumber(name, architecture), body.length),
    ...body,
  ];
  const program = [
    load(ARCHITECTURE),
    skipIfEqual(ARCHITECTURES[architecture].audit, 1),
    returnAction(KILL_PROCESS),
    load(NUMBER),
    skipIfBelow(X32_BIT, 1),
    returnAction(KILL_PROCESS),
    ...rule('madvise', allowIf(2, MEMORY_ADVICE)),
    ...ALLOWED.flat().flatMap((name) => rule(name, [returnAction(ALLOW)])),
    ...rule('clone', allowIf(0, [CLONE_THREAD], CLONE_THREAD | CLONE_NEW_NAMESPACES)),
    // A filter cannot read its flags, which are behind a pointer. On this error the C library falls back to `clone`.
    ...rule('clone3', [returnAction(ERRNO | ENOSYS)]),
    // `abort` signals the calling thread.
    ...rule('tgkill', allowIf(0, [pid])),
    returnAction(ERRNO | EPERM),
  ];
  const bytes = Buffer.alloc(8 * program.length);
  const words = new Uint32Array(bytes.buffer, bytes.byteOffset, 2 * program.length);
  program.forEach(([code, ifTrue, ifFalse, operand], index) => {
    words[2 * index] = code | (ifTrue << 16) | (ifFalse << 24);
    words[2 * index + 1] = operand;
  });
  return bytes;
}
