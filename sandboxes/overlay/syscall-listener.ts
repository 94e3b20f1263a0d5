/** Intercepts chosen system calls of this thread and of the processes that it starts, as in seccomp_unotify(2). */
import { constants } from 'node:os';
import type { Kernel } from '../../src/backends/kernel.ts';
import { allow, assembleFilter, type Syscall, syscallNumber, type Verdict } from '../../src/backends/seccomp.ts';

/** With the second flag, a signal does not interrupt a system call that is being handled, so none is done twice. */
const [NEW_LISTENER, WAIT_KILLABLE_RECV] = [1 << 3, 1 << 5];
const [IOCTL_RECEIVE, IOCTL_SEND, FLAG_CONTINUE] = [0xc0502100, 0xc0182101, 1];
/** The sizes of `struct seccomp_notif` and `struct seccomp_notif_resp`. */
const [REQUEST_BYTES, RESPONSE_BYTES] = [80, 24];
/** Offsets in those two. Both start with the same id. */
const [THREAD, NUMBER, FIRST_ARGUMENT, ERROR, FLAGS] = [8, 16, 32, 16, 20];

export interface InterceptedCall {
  name: Syscall;
  threadId: number;
  /** Reads an argument that is an address. */
  pointer(index: number): bigint;
  /** Reads an argument that is an `int`. */
  integer(index: number): number;
}

/** Returns 0 or a negated error number as the call's result, or undefined to let the kernel make the call. */
export type CallHandler = (call: InterceptedCall) => number | undefined;

export class SyscallListener {
  readonly #kernel: Kernel;
  readonly #names: Map<number, Syscall>;
  readonly #descriptor: number;

  /** A call whose verdict is `notify` waits for `serve`. So this thread must never make such a call itself. */
  constructor(kernel: Kernel, rules: [Syscall, Verdict][]) {
    const { architecture } = kernel;
    this.#kernel = kernel;
    this.#names = new Map(rules.map(([name]) => [syscallNumber(name, architecture), name]));
    this.#descriptor = kernel.addFilter(assembleFilter(architecture, rules, allow), NEW_LISTENER | WAIT_KILLABLE_RECV);
  }

  /** Never resolves, and occupies one thread of Node's pool. */
  async serve(handle: CallHandler): Promise<never> {
    let next = this.#receive();
    while (true) {
      const request = await next;
      // Until a call has been received, a signal makes it fail with EINTR, which programs do not expect.
      next = this.#receive();
      if (request) this.#respond(request, handle);
    }
  }

  async #receive(): Promise<Buffer | undefined> {
    const request = Buffer.alloc(REQUEST_BYTES);
    const result = await this.#kernel.callAsync('ioctl', this.#descriptor, IOCTL_RECEIVE, request);
    if (result === 0) return request;
    // The caller was killed or interrupted, or this thread was.
    if (result === -constants.errno.ENOENT || result === -constants.errno.EINTR) return undefined;
    throw new Error(`A system call could not be received (error ${-result}).`);
  }

  #respond(request: Buffer, handle: CallHandler): void {
    const result = handle({
      name: this.#names.get(request.readInt32LE(NUMBER)) as Syscall,
      threadId: request.readUInt32LE(THREAD),
      pointer: (index) => request.readBigUInt64LE(FIRST_ARGUMENT + 8 * index),
      integer: (index) => request.readInt32LE(FIRST_ARGUMENT + 8 * index),
    });
    const response = Buffer.alloc(RESPONSE_BYTES);
    request.copy(response, 0, 0, THREAD);
    if (result === undefined) response.writeUInt32LE(FLAG_CONTINUE, FLAGS);
    else response.writeInt32LE(result, ERROR);
    // This fails only if the caller has been killed meanwhile.
    this.#kernel.call('ioctl', this.#descriptor, IOCTL_SEND, response);
  }
}
