/**
 * A reliable, encrypted message stream between the server and a worker, for one run. It works like TCP over Redis
 * pub/sub: packets may be lost, replayed or forged, but messages arrive whole, once and in order, or the link closes.
 */
import { EventEmitter, on } from 'node:events';
import { encodeFrame, FrameReader } from '../backends/isolate/frames.ts';
import type { EncryptionKey } from '../encryption.ts';
import { GB, KB } from '../units.ts';

export const TICK_INTERVAL_MS = 500;
/** The worker gives up first, so that its run has stopped before the server gives the call to another worker. */
const MAX_SILENT_TICKS = { worker: 12, server: 16 };
const SEGMENT_BYTES = 64 * KB;
/** The maximum of unacknowledged bytes. Redis disconnects a subscriber that falls far behind. */
const WINDOW_BYTES = 2 * SEGMENT_BYTES;

/**
 * Offsets of the 6-byte fields in a packet's header: the packet's number, the number of segments received so far, the
 * number of the segment that it carries, and the number of the last packet received.
 */
const HEADER = { packet: 0, ack: 6, segment: 12, lastPacket: 18, length: 24 };
const [NO_SEGMENT, CLOSE_MARKER] = [0, 2 ** 48 - 1];

export type Side = keyof typeof MAX_SILENT_TICKS;

export class Link implements Disposable {
  readonly #maxSilentTicks: number;
  readonly #keys: { out: EncryptionKey; in: EncryptionKey };
  readonly #transmit: (packet: Buffer) => void;
  readonly #closed = new AbortController();
  readonly #events = new EventEmitter();
  readonly #reader = new FrameReader();
  /** Bytes that are waiting for room in the window. */
  #backlog: Buffer[] = [];
  readonly #unacknowledged = new Map<number, { segment: Buffer; packet: number }>();
  readonly #sent = { packets: 0, segments: 0, bytesInFlight: 0 };
  readonly #received = { packet: 0, segments: 0, bytesSinceAck: 0 };
  #silentTicks = 0;
  #flushing: NodeJS.Immediate | undefined;
  #drain: PromiseWithResolvers<void> | undefined;

  /** The received messages. The iteration ends when the link closes. */
  readonly messages = on(this.#events, 'message', { close: ['end'] }) as AsyncIterableIterator<[unknown, Buffer]>;
  readonly closed = this.#closed.signal;

  /** The key must be unique to this link, so that packets cannot be replayed from another. */
  constructor(side: Side, key: EncryptionKey, transmit: (packet: Buffer) => void) {
    this.#maxSilentTicks = MAX_SILENT_TICKS[side];
    this.#keys = { out: key.derive(side), in: key.derive(side === 'server' ? 'worker' : 'server') };
    this.#transmit = transmit;
    this.#reader.maxHeaderBytes = GB;
    this.#reader.maxBodyBytes = GB;
  }

  send(message: object, body?: Buffer): void {
    if (this.closed.aborted) return;
    this.#backlog.push(encodeFrame(message, body));
    this.#flushing ??= setImmediate(() => this.#flush());
  }

  /** Resolves once all messages have been transmitted (not necessarily acknowledged), or the link has closed. */
  async drained(): Promise<void> {
    this.#flush();
    if (this.#backlog.length === 0) return;
    this.#drain ??= Promise.withResolvers();
    await this.#drain.promise;
  }

  /** Returns whether the packet is authentic, meaning that the other side of this link sent it. */
  receive(encrypted: Buffer): boolean {
    const packet = this.#keys.in.decrypt(encrypted);
    if (!packet) return false;
    try {
      if (!this.closed.aborted) this.#handlePacket(packet);
    } catch {
      this[Symbol.dispose]();
    }
    return true;
  }

  /** Sends a keep-alive. Counting ticks instead of time keeps a pause of this process from looking like a dead peer. */
  tick(): void {
    if (++this.#silentTicks > this.#maxSilentTicks) this[Symbol.dispose]();
    else this.#sendPacket(NO_SEGMENT);
  }

  /** Closes the link. Messages that have not arrived yet are lost. */
  [Symbol.dispose](): void {
    if (this.closed.aborted) return;
    this.#sendPacket(CLOSE_MARKER);
    this.#end();
  }

  #handlePacket(packet: Buffer): void {
    const field = (offset: number) => packet.readUIntLE(offset, 6);
    if (field(HEADER.segment) === CLOSE_MARKER) this.#end();
    // Ignore replayed packets, which must not keep the link alive.
    if (this.closed.aborted || field(HEADER.packet) <= this.#received.packet) return;
    this.#received.packet = field(HEADER.packet);
    this.#silentTicks = 0;

    this.#handleAck(field(HEADER.ack), field(HEADER.lastPacket));
    if (field(HEADER.segment) === this.#received.segments + 1) {
      this.#received.segments++;
      this.#received.bytesSinceAck += packet.length;
      for (const { header, body } of this.#reader.push(packet.subarray(HEADER.length)))
        this.#events.emit('message', header, body);
    }
    this.#flush();
    if (this.#received.bytesSinceAck >= SEGMENT_BYTES) this.#sendPacket(NO_SEGMENT);
  }

  /** Redis preserves order, so a segment is lost (and is resent) only if the peer has seen a later packet. */
  #handleAck(received: number, lastPacket: number): void {
    for (const [number, { segment }] of this.#unacknowledged) {
      if (number > received) break;
      this.#unacknowledged.delete(number);
      this.#sent.bytesInFlight -= segment.length;
    }
    const [oldest] = this.#unacknowledged.values();
    if (oldest && oldest.packet <= lastPacket)
      for (const [number, { segment }] of this.#unacknowledged) this.#sendPacket(number, segment);
  }

  #flush(): void {
    clearImmediate(this.#flushing);
    this.#flushing = undefined;
    while (this.#backlog.length > 0 && this.#sent.bytesInFlight < WINDOW_BYTES) {
      const segment = this.#nextSegment();
      this.#sent.bytesInFlight += segment.length;
      this.#sendPacket(++this.#sent.segments, segment);
    }
    if (this.#backlog.length > 0) return;
    this.#drain?.resolve();
    this.#drain = undefined;
  }

  #nextSegment(): Buffer {
    let [count, bytes] = [0, 0];
    while (bytes < SEGMENT_BYTES && count < this.#backlog.length) bytes += this.#backlog[count++]?.length ?? 0;
    const taken = this.#backlog.splice(0, count);
    const last = taken.at(-1);
    if (last && bytes > SEGMENT_BYTES) this.#backlog.unshift(last.subarray(SEGMENT_BYTES - bytes));
    return Buffer.concat(taken, Math.min(bytes, SEGMENT_BYTES));
  }

  #sendPacket(number: number, segment?: Buffer): void {
    const header = Buffer.alloc(HEADER.length);
    header.writeUIntLE(++this.#sent.packets, HEADER.packet, 6);
    header.writeUIntLE(this.#received.segments, HEADER.ack, 6);
    header.writeUIntLE(number, HEADER.segment, 6);
    header.writeUIntLE(this.#received.packet, HEADER.lastPacket, 6);
    this.#received.bytesSinceAck = 0;
    if (segment) this.#unacknowledged.set(number, { segment, packet: this.#sent.packets });
    this.#transmit(this.#keys.out.encrypt(segment ? Buffer.concat([header, segment]) : header));
  }

  #end(): void {
    this.#backlog = [];
    this.#unacknowledged.clear();
    this.#flush();
    this.#closed.abort();
    this.#events.emit('end');
  }
}
