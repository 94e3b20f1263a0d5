/** The host's handle on a zygote, the process that new workers are forked from. sandboxes/jail/zygote.ts is the other side. */
import { Socket } from 'node:net';
import { tryOrUndefined } from '../../errors.ts';
import { Kernel } from '../kernel.ts';
import { sendDescriptors } from './descriptor-passing.ts';
import { collectStderr, type Jail, type JailedProcess, type JailedProgram, spawnJailed } from './spawn.ts';

const [AF_UNIX, SOCK_STREAM, SOCK_CLOEXEC, F_GETOWN] = [1, 1, 0x80000, 9];
/**
 * A fork has none of V8's background threads. That makes a full collection slow to finish, and discarded buffers would
 * pile up to the memory limit meanwhile. The second flag makes V8 free them sooner, in a minor collection.
 */
const V8_FLAGS = ['--single-threaded', '--scavenger-max-new-space-capacity-mb=8'];

/** Node 26 gives work to background threads in spite of `--single-threaded`, and a fork would wait for them forever. */
export const IS_FORKABLE_NODE = process.versions.node.startsWith('24.');

let loadedKernel: Kernel | undefined;

function getKernel(): Kernel {
  loadedKernel ??= new Kernel();
  return loadedKernel;
}

/** In a worker thread, `fs.closeSync` prints a warning for a descriptor that `fs` did not open. */
const close = (descriptor: number) => void getKernel().call('close', descriptor);

/** Returns the host's end, and the other end, which `resources` closes. */
function createSocketPair(resources: DisposableStack): [number, number] {
  const ends = new Int32Array(new ArrayBuffer(8));
  getKernel().callOrThrow('socketpair', AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, Buffer.from(ends.buffer));
  const [own = -1, other = -1] = ends;
  return [own, resources.adopt(other, close)];
}

/** An idle worker must not keep the host alive. Errors are ignored, because the worker's exit reports them. */
const openSocket = (fd: number) => new Socket({ fd }).on('error', () => {}).unref();
const whenClosed = (socket: Socket) => new Promise<void>((resolve) => socket.once('close', () => resolve()));

export class Zygote {
  readonly process: JailedProcess;
  /** Undefined once the zygote is retired. */
  #requests: number | undefined;

  constructor(program: JailedProgram, jail: Jail) {
    using resources = new DisposableStack();
    const [own, other] = createSocketPair(resources);
    this.#requests = own;
    try {
      const nodeFlags = [...program.nodeFlags, ...V8_FLAGS];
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
    socket.once('data', () => {
      const owner = socket.destroyed ? 0 : getKernel().call('fcntl', own, F_GETOWN);
      resolve(owner > 0 ? owner : undefined);
    });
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
        socket.destroy();
        pid.then((pid) => {
          // A worker whose id is not known has had no job, and exits when it first uses the socket.
          if (!pid) stderr.destroy();
          else if (!stderr.readableEnded) tryOrUndefined(() => process.kill(pid, 'SIGKILL'));
        });
      },
    };
  }

  /** The zygote forks no more, and exits after the last of its workers. */
  retire(): void {
    if (this.#requests !== undefined) close(this.#requests);
    this.#requests = undefined;
  }
}
