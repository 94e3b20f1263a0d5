/** Applies the seccomp filter to this process, which needs no privilege, and verifies that the filter works. */
import { writeSync } from 'node:fs';
import type { Kernel } from '../../src/backends/kernel.ts';
import { EPERM, type Syscall } from '../../src/backends/seccomp.ts';
import { buildFilter } from './seccomp-filter.ts';

const [PR_SET_PDEATHSIG, SIGKILL, RLIMIT_CORE] = [1, 9, 4];
const SECCOMP_FILTER_FLAG_TSYNC = 1;
const F_GETFD = 1;
/** The descriptors that Node opens at startup. Below them are the standard streams and the host's socket. */
export const NODE_DESCRIPTORS = { first: 4, end: 64 };
/** System calls that the filter must deny. Their arguments make them harmless if it does not. */
const SELF_TEST_CALLS: [Syscall, ...number[]][] = [
  ['openat'],
  ['socket'],
  ['execve'],
  ['kill', process.pid, 0],
  ['io_uring_setup'],
  ['io_uring_enter', -1],
];

export class Confinement {
  readonly #kernel: Kernel;

  constructor(kernel: Kernel) {
    this.#kernel = kernel;
  }

  /**
   * Closes the descriptors that leaked from the host's parent, and libuv's io_uring rings, whose operations bypass
   * seccomp. libuv uses a ring only to register descriptors with epoll, so the event loop must have run once before
   * this, and cannot watch a new descriptor afterwards.
   */
  closeDescriptors(): void {
    for (let descriptor = NODE_DESCRIPTORS.first; descriptor < NODE_DESCRIPTORS.end; descriptor++) {
      // Node opens everything with FD_CLOEXEC.
      const flags = this.#kernel.call('fcntl', descriptor, F_GETFD);
      const isRing = flags > 0 && this.#kernel.call('io_uring_enter', descriptor) === 0;
      if (flags === 0 || isRing) this.#kernel.call('close', descriptor);
    }
    this.#kernel.call('close_range', NODE_DESCRIPTORS.end, 0xffffffff);
    // libuv would use its rings once more as Node shuts down, and abort. Nothing here needs an orderly shutdown.
    process.on('exit', (code) => this.#kernel.call('exit_group', code));
    process.on('uncaughtException', (error) => {
      writeSync(2, `${error?.stack}\n`);
      process.exit(1);
    });
  }

  /** If the host died before this point, its socket is closed, and the process exits when it reads it. */
  dieWithParent(): void {
    this.#kernel.callOrThrow('prctl', PR_SET_PDEATHSIG, SIGKILL);
  }

  /** Applies to every thread, and cannot be undone. */
  apply(): void {
    this.dieWithParent();
    // Disables core dumps, which would write a file.
    this.#kernel.callOrThrow('prlimit64', 0, RLIMIT_CORE, Buffer.alloc(16));
    const filter = buildFilter(this.#kernel.architecture, this.#kernel.call('getpid'));
    // With TSYNC, a positive result is the id of a thread that could not be filtered.
    if (this.#kernel.addFilter(filter, SECCOMP_FILTER_FLAG_TSYNC) > 0)
      throw new Error('the filter could not be applied to every thread');

    for (const [name, ...args] of SELF_TEST_CALLS)
      if (this.#kernel.call(name, ...args) !== -EPERM) throw new Error(`the filter does not refuse ${name}`);
  }
}
