/**
 * Under review, answers each DNS question with an address that leads nowhere. A client that ignores the proxy then goes
 * on to try it, and so shows its port.
 */
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { tell } from './host.ts';

const HEADER = 12;
const TYPE_A = 1;
const numbers = new Map<string, number>();

async function answer(query: Buffer): Promise<Buffer> {
  const labels: string[] = [];
  let at = HEADER;
  for (; query.readUInt8(at) > 0; at += query.readUInt8(at) + 1)
    labels.push(query.toString('latin1', at + 1, at + 1 + query.readUInt8(at)));
  const name = labels.join('.').slice(0, 256);
  const isNew = !numbers.has(name);
  if (isNew) numbers.set(name, numbers.size + 1);
  // 198.18.0.0/15 is reserved for tests.
  const address = [198, 18, (Number(numbers.get(name)) >> 8) & 255, Number(numbers.get(name)) & 255];
  if (isNew) await tell({ op: 'lookup', name, address: address.join('.') });

  const record = query.readUInt16BE(at + 1) === TYPE_A ? [0xc0, HEADER, 0, 1, 0, 1, 0, 0, 0, 60, 0, 4, ...address] : [];
  const flagsAndCounts = [0x81, 0x80, 0, 1, 0, record.length > 0 ? 1 : 0, 0, 0, 0, 0];
  return Buffer.from([...query.subarray(0, 2), ...flagsAndCounts, ...query.subarray(HEADER, at + 5), ...record]);
}

/** Some engines keep the port for root. A lookup then fails, and shows in the trace as a connection to it. */
export async function answerLookups(): Promise<void> {
  const socket = createSocket('udp4', (query, { port, address }) =>
    answer(query).then(
      (reply) => socket.send(reply, port, address, () => {}),
      () => {},
    ),
  );
  await once(socket.bind(53, '127.0.0.1'), 'listening').catch(() => {});
}
