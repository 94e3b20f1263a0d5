/**
 * A DNS server for traced runs, which answers every query with an unreachable address. A client that ignores the proxy
 * then tries to connect, and the trace shows its port.
 */
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { sendRequest } from './host.ts';

const HEADER_BYTES = 12;
const TYPE_A = 1;
const indexByName = new Map<string, number>();
/** Names are reported one at a time, because the host refuses requests while too many are open. */
let lastReport: Promise<unknown> = Promise.resolve();

async function answerQuery(query: Buffer): Promise<Buffer> {
  const labels: string[] = [];
  let offset = HEADER_BYTES;
  for (; query.readUInt8(offset) > 0; offset += query.readUInt8(offset) + 1)
    labels.push(query.toString('latin1', offset + 1, offset + 1 + query.readUInt8(offset)));
  const name = labels.join('.').slice(0, 256);
  const isNew = !indexByName.has(name);
  if (isNew) indexByName.set(name, indexByName.size + 1);
  // 198.18.0.0/15 is reserved for tests.
  const address = [198, 18, (Number(indexByName.get(name)) >> 8) & 255, Number(indexByName.get(name)) & 255];
  if (isNew) {
    lastReport = lastReport.then(() => sendRequest({ op: 'lookup', name, address: address.join('.') }));
    await lastReport;
  }

  const record =
    query.readUInt16BE(offset + 1) === TYPE_A ? [0xc0, HEADER_BYTES, 0, 1, 0, 1, 0, 0, 0, 60, 0, 4, ...address] : [];
  const flagsAndCounts = [0x81, 0x80, 0, 1, 0, record.length > 0 ? 1 : 0, 0, 0, 0, 0];
  const question = query.subarray(HEADER_BYTES, offset + 5);
  return Buffer.from([...query.subarray(0, 2), ...flagsAndCounts, ...question, ...record]);
}

/** Where only root can bind port 53, lookups fail, and appear in the trace as connections to that port. */
export async function startDnsServer(): Promise<void> {
  const socket = createSocket('udp4', (query, { port, address }) =>
    answerQuery(query).then(
      (reply) => socket.send(reply, port, address, () => {}),
      () => {},
    ),
  );
  await once(socket.bind(53, '127.0.0.1'), 'listening').catch(() => {});
}
