/** Makes the Linux system calls that Node has no function for, through koffi. */
import { getSystemErrorName } from 'node:util';
import { type ForeignFunction, type Koffi, loadKoffi } from '../koffi.ts';
import { ARCHITECTURES, type Architecture, type Syscall, syscallNumber } from './seccomp.ts';

/** A buffer is passed by its address, and so is a string, with a final NUL. */
type Argument = number | bigint | Buffer | string;

export const AT_FDCWD = -100;
const [PR_SET_NO_NEW_PRIVS, SECCOMP_SET_MODE_FILTER] = [38, 1];
const MAX_ARGUMENTS = 6;

const isSupported = (name: string): name is Architecture => Object.hasOwn(ARCHITECTURES, name);

export class Kernel {
  readonly architecture: Architecture;
  readonly #koffi: Koffi;
  readonly #library: ReturnType<Koffi['load']>;
  readonly #syscall: ForeignFunction;
  /** Keeps the buffers of a call in progress from being collected. */
  readonly #inUse = new Set<Argument[]>();

  constructor(koffiDir?: string) {
    const { arch } = process;
    if (!isSupported(arch)) throw new Error(`there is no filter for the ${arch} architecture`);
    this.architecture = arch;
    this.#koffi = loadKoffi(koffiDir);
    this.#library = this.#koffi.load(null);
    this.#syscall = this.#library.func('syscall', 'long', Array(1 + MAX_ARGUMENTS).fill('long'));
  }

  /** Returns the system call's result, or its negated error number. */
  call(name: Syscall, ...args: Argument[]): number {
    const held = this.#hold(args);
    return this.#release(held, this.#syscall(...this.#toWords(name, held)));
  }

  callOrThrow(name: Syscall, ...args: Argument[]): number {
    const result = this.call(name, ...args);
    if (result < 0) throw new Error(`the ${name} system call failed with ${getSystemErrorName(result)}`);
    return result;
  }

  /** Calls a function of the C library, or of another library that Node is linked with. */
  callFunction(name: string, result: 'int' | 'long', ...args: number[]): number {
    return this.#library.func(name, result, Array(args.length).fill('long'))(...args);
  }

  addressOf(bytes: Buffer): bigint {
    return this.#koffi.address(bytes);
  }

  /** Like `call`, on a thread of Node's pool, for a system call that blocks. */
  callAsync(name: Syscall, ...args: Argument[]): Promise<number> {
    const held = this.#hold(args);
    return new Promise((resolve) =>
      this.#syscall.async(...this.#toWords(name, held), (_error: unknown, result: number) =>
        resolve(this.#release(held, result)),
      ),
    );
  }

  /** Puts this thread under a seccomp filter. The meaning of the result depends on `flags`. */
  addFilter(filter: Buffer, flags: number): number {
    this.callOrThrow('prctl', PR_SET_NO_NEW_PRIVS, 1);
    // One buffer holds the `struct sock_fprog` and what it points to, so the filter cannot be collected before the call.
    const program = Buffer.concat([Buffer.alloc(16), filter]);
    program.writeUInt16LE(filter.length / 8, 0);
    program.writeBigUInt64LE(this.#koffi.address(program) + 16n, 8);
    return this.callOrThrow('seccomp', SECCOMP_SET_MODE_FILTER, flags, program);
  }

  #hold(args: Argument[]): Argument[] {
    const held = args.map((argument) => (typeof argument === 'string' ? Buffer.from(`${argument}\0`) : argument));
    this.#inUse.add(held);
    return held;
  }

  #toWords(name: Syscall, args: Argument[]): unknown[] {
    const words = args.map((argument) => (Buffer.isBuffer(argument) ? this.#koffi.address(argument) : argument));
    return [syscallNumber(name, this.architecture), ...words, ...Array(MAX_ARGUMENTS - args.length).fill(0)];
  }

  #release(held: Argument[], result: number): number {
    this.#inUse.delete(held);
    return result === -1 ? -this.#koffi.errno() : result;
  }
}
