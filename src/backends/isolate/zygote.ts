/** The host's handle on a zygote, the process that new workers are forked from. sandboxes/jail/zygote.ts is the other side. */
import { closeSync } from 'node:fs';
import { createRequire } from 'node:module';
import { Socket } from 'node:net';
import { Kernel } from '../kernel.ts';
import { sendDescriptors } from './descriptor-passing.ts';
import { collectStderr, findKoffi, type Jail, type JailedProcess, spawnJailed, workerProgram } from './spawn.ts';

const [AF_UNIX, SOCK_STREAM, SOCK_CLOEXEC, F_GETOWN] = [1, 1, 0x80000, 9];

let loadedKernel: Kernel | undefined;

function getKernel(): Kernel {
  loadedKernel ??= new Kernel(createRequire(import.meta.filename)(String(findKoffi())));
  return loadedKernel;
}

/** Returns the host's end, and the other end, which `resources` closes. */
function createSocketPair(resources: DisposableStack): [number, number] {
  const ends = new Int32Array(new ArrayBuffer(8));
  getKernel().callOrThrow('socketpair', AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, Buffer.from(ends.buffer));
  const [own = -1, other = -1] = ends;
  return [own, resources.adopt(other, closeSync)];
}

/** An idle worker must not keep the host alive. Errors are ignored, because the worker's exit reports them. */
const openSocket = (fd: number) => new Socket({ fd }).on('error', () => {}).unref();
const whenClosed = (socket: Socket) => new Promise<void>((resolve) => socket.once('close', () => resolve()));

export class Zygote {
  readonly process: JailedProcess;
  /** Undefined once the zygote is retired. */
  #requests: number | undefined;

  constructor(jail: Jail) {
    using resources = new DisposableStack();
    const [own, other] = createSocketPair(resources);
    this.#requests = own;
    const program = workerProgram();
    try {
      // A fork has none of V8's background threads.
      const nodeFlags = [...program.nodeFlags, '--single-threaded'];
      this.process = spawnJailed({ ...program, nodeFlags, zygoteSocket: other }, jail);
    } catch (error) {
      this.retire();
      throw error;
    }
    this.process.exited.then(() => this.retire());
  }

  get isRetired(): boolean {
    return this.#requests === undefined;
  }

  /** If the zygote cannot fork, the result behaves like a process that exited as it started. */
  fork(): JailedProcess {
    using resources = new DisposableStack();
    const [own, other] = createSocketPair(resources);
    const socket = openSocket(own);
    const [ownStderr, otherStderr] = createSocketPair(resources);
    const stderr = openSocket(ownStderr);
    if (this.#requests !== undefined) sendDescriptors(getKernel(), this.#requests, [other, otherStderr, own]);

    // The worker has made itself the socket's owner before it writes. No skill has run in it by then.
    const { promise: pid, resolve } = Promise.withResolvers<number | undefined>();
    socket.once('data', () => resolve(socket.destroyed ? undefined : getKernel().call('fcntl', own, F_GETOWN)));
    socket.once('close', () => resolve(undefined));
    return {
      jail: this.process.jail,
      socket,
      pid,
      zygote: this.process,
      // The jail does not let a worker close its stderr, so that happens only when it exits.
      exited: Promise.all([socket, stderr].map(whenClosed)).then(() => {}),
      stderr: collectStderr(stderr),
      kill() {
        stderr.ref();
        // A worker whose id is not known yet exits when it first uses the socket.
        socket.destroy();
        pid.then((pid) => pid && !stderr.readableEnded && process.kill(pid, 'SIGKILL')).catch(() => {});
      },
    };
  }

  /** The zygote forks no more, and exits after the last of its workers. */
  retire(): void {
    if (this.#requests !== undefined) closeSync(this.#requests);
    this.#requests = undefined;
  }
}
