/** Applies the seccomp filter to this process, which needs no privilege, and verifies that the filter works. */
import { writeSync } from 'node:fs';
import { getSystemErrorName } from 'node:util';
import { ARCHITECTURES, type Architecture, EPERM, type Syscall, syscallNumber } from '../../src/backends/seccomp.ts';
import { buildFilter } from './seccomp-filter.ts';

/** The part of koffi's native module that is used here. */
export interface Koffi {
  load(library: null): { func(name: string, result: string, parameters: string[]): (...args: unknown[]) => number };
  address(bytes: Buffer): bigint;
  errno(): number;
}
/** Returns the system call's result, or its negated error number. */
type SyscallFunction = (name: Syscall, ...args: (number | Buffer)[]) => number;

const [PR_SET_PDEATHSIG, PR_SET_NO_NEW_PRIVS, SIGKILL, RLIMIT_CORE] = [1, 38, 9, 4];
const [SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC] = [1, 1];
const F_GETFD = 1;
/** The descriptors that Node opens at startup. Below them are the standard streams and the host's socket. */
const NODE_DESCRIPTORS = { first: 4, end: 64 };
/** System calls that the filter must deny. Their arguments make them harmless if it does not. */
const SELF_TEST_CALLS: [Syscall, ...number[]][] = [
  ['openat'],
  ['socket'],
  ['execve'],
  ['kill', process.pid, 0],
  ['io_uring_setup'],
  ['io_uring_enter', -1],
];

const isSupported = (name: string): name is Architecture => Object.hasOwn(ARCHITECTURES, name);

export class Confinement {
  readonly #koffi: Koffi;
  readonly #architecture: Architecture;
  readonly #syscall: SyscallFunction;

  constructor(koffi: Koffi) {
    const { arch } = process;
    if (!isSupported(arch)) throw new Error(`there is no filter for the ${arch} architecture`);
    const syscall = koffi.load(null).func('syscall', 'long', Array(7).fill('long'));
    this.#koffi = koffi;
    this.#architecture = arch;
    this.#syscall = (name, ...args) => {
      const words = args.map((argument) => (typeof argument === 'number' ? argument : koffi.address(argument)));
      const result = syscall(syscallNumber(name, arch), ...words, ...Array(6 - args.length).fill(0));
      return result === -1 ? -koffi.errno() : result;
    };
  }

  /**
   * Closes the descriptors that leaked from the host's parent, and libuv's io_uring rings, whose operations bypass
   * seccomp. libuv uses a ring only to register descriptors with epoll, so the event loop must have run once before
   * this, and cannot watch a new descriptor afterwards.
   */
  closeDescriptors(): void {
    for (let descriptor = NODE_DESCRIPTORS.first; descriptor < NODE_DESCRIPTORS.end; descriptor++) {
      // Node opens everything with FD_CLOEXEC.
      const flags = this.#syscall('fcntl', descriptor, F_GETFD);
      const isRing = flags > 0 && this.#syscall('io_uring_enter', descriptor) === 0;
      if (flags === 0 || isRing) this.#syscall('close', descriptor);
    }
    this.#syscall('close_range', NODE_DESCRIPTORS.end, 0xffffffff);
    // libuv would use its rings once more as Node shuts down, and abort. Nothing here needs an orderly shutdown.
    process.on('exit', (code) => this.#syscall('exit_group', code));
    process.on('uncaughtException', (error) => {
      writeSync(2, `${error?.stack}\n`);
      process.exit(1);
    });
  }

  /** Applies to every thread, and cannot be undone. */
  apply(): void {
    // If the host died before this point, its socket is closed, and the process exits when it reads it.
    this.#syscallOrThrow('prctl', PR_SET_PDEATHSIG, SIGKILL);
    // Disables core dumps, which would write a file.
    this.#syscallOrThrow('prlimit64', 0, RLIMIT_CORE, Buffer.alloc(16));
    this.#syscallOrThrow('prctl', PR_SET_NO_NEW_PRIVS, 1);
    const filter = buildFilter(this.#architecture, process.pid);
    // One buffer holds the `struct sock_fprog` and what it points to, so the filter cannot be collected before the call.
    const program = Buffer.concat([Buffer.alloc(16), filter]);
    program.writeUInt16LE(filter.length / 8, 0);
    program.writeBigUInt64LE(this.#koffi.address(program) + 16n, 8);
    this.#syscallOrThrow('seccomp', SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, program);

    for (const [name, ...args] of SELF_TEST_CALLS)
      if (this.#syscall(name, ...args) !== -EPERM) throw new Error(`the filter does not refuse ${name}`);
  }

  #syscallOrThrow(...call: Parameters<SyscallFunction>): void {
    const result = this.#syscall(...call);
    // With TSYNC, a positive result is the id of a thread that could not be filtered.
    if (result > 0) throw new Error('the filter could not be applied to every thread');
    if (result < 0) throw new Error(`the ${call[0]} system call failed with ${getSystemErrorName(result)}`);
  }
}
