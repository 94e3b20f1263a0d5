/** Assembles seccomp filters, as classic BPF programs. The isolate's jail and the native backend each have their own. */

export const ARCHITECTURES = {
  x64: { audit: 0xc000003e, column: 0 },
  arm64: { audit: 0xc00000b7, column: 1 },
} as const;
export type Architecture = keyof typeof ARCHITECTURES;

/** Stands for a system call that an architecture does not have. No rule for it ever matches. */
export const ABSENT = 0xffffffff;

/** The number of each system call on x86-64 and on arm64. Being listed here does not allow a call. */
export const SYSCALLS = {
  add_key: [248, 217],
  bpf: [321, 280],
  brk: [12, 214],
  capset: [126, 91],
  chroot: [161, 51],
  clock_getres: [229, 114],
  clock_gettime: [228, 113],
  clock_nanosleep: [230, 115],
  clone: [56, 220],
  clone3: [435, 435],
  close: [3, 57],
  close_range: [436, 436],
  dup3: [292, 24],
  epoll_pwait: [281, 22],
  execve: [59, 221],
  exit: [60, 93],
  exit_group: [231, 94],
  fanotify_init: [300, 262],
  fcntl: [72, 25],
  fsconfig: [431, 431],
  fsmount: [432, 432],
  fsopen: [430, 430],
  fspick: [433, 433],
  futex: [202, 98],
  getcpu: [309, 168],
  getcwd: [79, 17],
  getpid: [39, 172],
  getrandom: [318, 278],
  getrusage: [98, 165],
  gettid: [186, 178],
  gettimeofday: [96, 169],
  io_uring_enter: [426, 426],
  io_uring_register: [427, 427],
  io_uring_setup: [425, 425],
  ioctl: [16, 29],
  keyctl: [250, 219],
  kill: [62, 129],
  lgetxattr: [192, 9],
  lsetxattr: [189, 6],
  madvise: [28, 233],
  membarrier: [324, 283],
  memfd_create: [319, 279],
  memfd_secret: [447, 447],
  mknodat: [259, 33],
  mmap: [9, 222],
  mount: [165, 40],
  mount_setattr: [442, 442],
  move_mount: [429, 429],
  mprotect: [10, 226],
  mq_open: [240, 180],
  mremap: [25, 216],
  msgget: [68, 186],
  munmap: [11, 215],
  name_to_handle_at: [303, 264],
  nanosleep: [35, 101],
  open_by_handle_at: [304, 265],
  open_tree: [428, 428],
  openat: [257, 56],
  perf_event_open: [298, 241],
  pidfd_getfd: [438, 438],
  pivot_root: [155, 41],
  pkey_alloc: [330, 289],
  pkey_free: [331, 290],
  pkey_mprotect: [329, 288],
  prctl: [157, 167],
  pread64: [17, 67],
  prlimit64: [302, 261],
  process_vm_writev: [311, 271],
  ptrace: [101, 117],
  quotactl: [179, 60],
  quotactl_fd: [443, 443],
  read: [0, 63],
  recvmsg: [47, 212],
  rename: [82, ABSENT],
  renameat: [264, 38],
  renameat2: [316, 276],
  request_key: [249, 218],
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
  semget: [64, 190],
  sendmsg: [46, 211],
  set_robust_list: [273, 99],
  setns: [308, 268],
  setsid: [112, 157],
  shmget: [29, 194],
  sigaltstack: [131, 132],
  socket: [41, 198],
  socketpair: [53, 199],
  sysinfo: [99, 179],
  syslog: [103, 116],
  tgkill: [234, 131],
  umount2: [166, 39],
  uname: [63, 160],
  unshare: [272, 97],
  userfaultfd: [323, 282],
  utime: [132, ABSENT],
  utimensat: [280, 88],
  vmsplice: [278, 75],
  wait4: [61, 260],
  write: [1, 64],
  writev: [20, 66],
} as const;
export type Syscall = keyof typeof SYSCALLS;

export const syscallNumber = (name: Syscall, architecture: Architecture): number =>
  SYSCALLS[name][ARCHITECTURES[architecture].column];

export const EPERM = 1;
export const ENOSYS = 38;
export const CLONE_NEW_NAMESPACES = 0x7e020000;
const [ALLOW, KILL_PROCESS, ERRNO, USER_NOTIF] = [0x7fff0000, 0x80000000, 0x50000, 0x7fc00000];
/** On x86-64 this bit selects the x32 interface, which has the same architecture code and other numbers. */
const X32_BIT = 0x40000000;
/** The number of `fchmodat2`. */
const MAX_KNOWN_NUMBER = 452;

type Instruction = [code: number, ifTrue: number, ifFalse: number, operand: number];
/** Instructions that always end by deciding what happens to a system call. */
export type Verdict = Instruction[];

/** Offsets in `struct seccomp_data`. Both architectures are little-endian, so an argument's low word comes first. */
const [NUMBER, ARCHITECTURE, FIRST_ARGUMENT] = [0, 4, 16];
const load = (offset: number): Instruction => [0x20, 0, 0, offset];
const and = (mask: number): Instruction => [0x54, 0, 0, mask];
const skipIfEqual = (value: number, count: number): Instruction => [0x15, count, 0, value];
const skipUnlessEqual = (value: number, count: number): Instruction => [0x15, 0, count, value];
const skipIfBelow = (value: number, count: number): Instruction => [0x35, 0, count, value];
const returnAction = (action: number): Instruction => [0x06, 0, 0, action];

export const allow: Verdict = [returnAction(ALLOW)];
/** Suspends the caller until the process that listens to the filter has answered. */
export const notify: Verdict = [returnAction(USER_NOTIF)];
export const failWith = (errno: number): Verdict => [returnAction(ERRNO | errno)];
/** Newer system calls have not been vetted, so they fail as they would on an older kernel. */
export const allowIfKnown: Verdict = [skipIfBelow(MAX_KNOWN_NUMBER + 1, 1), ...failWith(ENOSYS), ...allow];

interface ArgumentTest {
  /** Only for arguments whose high 32 bits the kernel ignores. */
  argument: number;
  values: number[];
  mask?: number;
}

/** Gives the verdict `ifFound` if the masked argument is one of `values`. */
export function byArgument(
  { argument, values, mask = 0xffffffff }: ArgumentTest,
  ifFound: Verdict,
  otherwise: Verdict,
): Verdict {
  const tests = values.map((value, index) => skipIfEqual(value, values.length - index - 1 + otherwise.length));
  return [load(FIRST_ARGUMENT + 8 * argument), and(mask), ...tests, ...otherwise, ...ifFound];
}

/** Returns an array of `struct sock_filter`. Rules are tested in order. A call for another architecture is fatal. */
export function assembleFilter(architecture: Architecture, rules: [Syscall, Verdict][], otherwise: Verdict): Buffer {
  const program = [
    load(ARCHITECTURE),
    skipIfEqual(ARCHITECTURES[architecture].audit, 1),
    returnAction(KILL_PROCESS),
    load(NUMBER),
    skipIfBelow(X32_BIT, 1),
    returnAction(KILL_PROCESS),
    ...rules.flatMap(([name, verdict]) => [
      skipUnlessEqual(syscallNumber(name, architecture), verdict.length),
      ...verdict,
    ]),
    ...otherwise,
  ];
  const bytes = Buffer.alloc(8 * program.length);
  const words = new Uint32Array(bytes.buffer, bytes.byteOffset, 2 * program.length);
  program.forEach(([code, ifTrue, ifFalse, operand], index) => {
    words[2 * index] = code | (ifTrue << 16) | (ifFalse << 24);
    words[2 * index + 1] = operand;
  });
  return bytes;
}
