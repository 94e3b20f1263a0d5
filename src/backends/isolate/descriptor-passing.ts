/** Passes file descriptors over a Unix socket, which Node can do only between two running event loops. */
import type { Kernel } from '../kernel.ts';

const [SOL_SOCKET, SCM_RIGHTS, MSG_DONTWAIT, MSG_NOSIGNAL, EINTR] = [1, 1, 0x40, 0x4000, 4];
/** How many descriptors each message has. */
const COUNT = 3;
/** One buffer holds a `struct msghdr` and all that it points to. These are the offsets on a 64-bit system. */
const [VECTOR, CONTROL, DESCRIPTORS, DATA] = [56, 72, 88, 104];

function createMessage(kernel: Kernel): Buffer {
  const words = new BigUint64Array(DATA / 8 + 1);
  const message = Buffer.from(words.buffer);
  const at = (offset: number) => kernel.addressOf(message) + BigInt(offset);
  words.set([0n, 0n, at(VECTOR), 1n, at(CONTROL), BigInt(DATA - CONTROL), 0n]);
  words.set([at(DATA), 1n], VECTOR / 8);
  return message;
}

/** Returns false if the socket is closed or full. */
export function sendDescriptors(kernel: Kernel, socket: number, descriptors: [number, number, number]): boolean {
  const message = createMessage(kernel);
  new Int32Array(message.buffer, CONTROL).set([
    DESCRIPTORS - CONTROL + 4 * COUNT,
    0,
    SOL_SOCKET,
    SCM_RIGHTS,
    ...descriptors,
  ]);
  return kernel.call('sendmsg', socket, message, MSG_NOSIGNAL | MSG_DONTWAIT) === 1;
}

/** Blocks until a message arrives. Returns undefined once the other end is closed. */
export function receiveDescriptors(kernel: Kernel, socket: number): number[] | undefined {
  const message = createMessage(kernel);
  const result = kernel.call('recvmsg', socket, message);
  if (result === -EINTR) return receiveDescriptors(kernel, socket);
  return result === 1 ? [...new Int32Array(message.buffer, DESCRIPTORS, COUNT)] : undefined;
}
