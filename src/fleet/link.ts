/**
 * The conversation between the server and a worker about one run. Redis may lose, repeat or invent packets, and messages
 * still arrive whole, once and in order, or else the link ends.
 */
import { EventEmitter, on } from 'node:events';
import { encodeFrame, FrameReader } from '../backends/isolate/frames.ts';
import type { Seal } from '../seal.ts';
import { GB, KB } from '../units.ts';

export const TICK_MS = 500;
/** In ticks of silence. A worker gives up first, so that its run has stopped before it is given to another. */
const PATIENCE = { worker: 12, server: 16 };
const PIECE = 64 * KB;
/** Redis holds no more of one link than this, as it drops a subscriber that falls far behind. */
const WINDOW = 2 * PIECE;

/** A packet starts with its own number, the count of pieces received, its piece's number, and that of the last packet heard. */
const HEAD = { packet: 0, received: 6, piece: 12, heard: 18, length: 24 };
const [NO_PIECE, GOODBYE] = [0, 2 ** 48 - 1];

export type Side = keyof typeof PATIENCE;

export class Link implements Disposable {
  readonly #patience: number;
  readonly #seals: { out: Seal; in: Seal };
  readonly #transmit: (packet: Buffer) => void;
  readonly #over = new AbortController();
  readonly #events = new EventEmitter();
  readonly #reader = Object.assign(new FrameReader(), { longestHeader: GB, longestBody: GB });
  /** Bytes that wait for room in the window, and then pieces that wait to be acknowledged. */
  #backlog: Buffer[] = [];
  readonly #unacknowledged = new Map<number, { piece: Buffer; packet: number }>();
  readonly #sent = { packets: 0, pieces: 0, bytesInFlight: 0 };
  readonly #received = { packet: 0, pieces: 0, bytesUnanswered: 0 };
  #silentTicks = 0;
  #flushing: NodeJS.Immediate | undefined;
  #room: PromiseWithResolvers<void> | undefined;

  /** What has arrived. It ends with the link. */
  readonly messages = on(this.#events, 'message', { close: ['end'] }) as AsyncIterableIterator<[unknown, Buffer]>;
  readonly over = this.#over.signal;

  /** `seal` must be this link's alone. */
  constructor(side: Side, seal: Seal, transmit: (packet: Buffer) => void) {
    this.#patience = PATIENCE[side];
    this.#seals = { out: seal.for(side), in: seal.for(side === 'server' ? 'worker' : 'server') };
    this.#transmit = transmit;
  }

  send(message: object, body?: Buffer): void {
    if (this.over.aborted) return;
    this.#backlog.push(encodeFrame(message, body));
    this.#flushing ??= setImmediate(() => this.#flush());
  }

  /** Resolves once all that was sent is on its way, or the link is over. */
  async drained(): Promise<void> {
    this.#flush();
    if (this.#backlog.length === 0) return;
    this.#room ??= Promise.withResolvers();
    await this.#room.promise;
  }

  /** Returns whether the packet is the other side's. */
  receive(sealed: Buffer): boolean {
    const packet = this.#seals.in.open(sealed);
    if (!packet) return false;
    try {
      if (!this.over.aborted) this.#take(packet);
    } catch {
      this[Symbol.dispose]();
    }
    return true;
  }

  /** Ticks are counted, and not time, so that a pause of this process is not taken for the other side's silence. */
  tick(): void {
    if (++this.#silentTicks > this.#patience) this[Symbol.dispose]();
    else this.#put(NO_PIECE);
  }

  /** What has not arrived by now never will. */
  [Symbol.dispose](): void {
    if (this.over.aborted) return;
    this.#put(GOODBYE);
    this.#end();
  }

  #take(packet: Buffer): void {
    const field = (at: number) => packet.readUIntLE(at, 6);
    if (field(HEAD.piece) === GOODBYE) this.#end();
    // A recording must not keep a link alive.
    if (this.over.aborted || field(HEAD.packet) <= this.#received.packet) return;
    this.#received.packet = field(HEAD.packet);
    this.#silentTicks = 0;

    this.#settle(field(HEAD.received), field(HEAD.heard));
    if (field(HEAD.piece) === this.#received.pieces + 1) {
      this.#received.pieces++;
      this.#received.bytesUnanswered += packet.length;
      for (const { header, body } of this.#reader.push(packet.subarray(HEAD.length)))
        this.#events.emit('message', header, body);
    }
    this.#flush();
    if (this.#received.bytesUnanswered >= PIECE) this.#put(NO_PIECE);
  }

  /** Redis keeps packets in order, so one is lost if a later one was heard. One that is only slow is never sent again. */
  #settle(received: number, heard: number): void {
    for (const [number, { piece }] of this.#unacknowledged) {
      if (number > received) break;
      this.#unacknowledged.delete(number);
      this.#sent.bytesInFlight -= piece.length;
    }
    const [oldest] = this.#unacknowledged.values();
    if (oldest && oldest.packet <= heard)
      for (const [number, { piece }] of this.#unacknowledged) this.#put(number, piece);
  }

  #flush(): void {
    clearImmediate(this.#flushing);
    this.#flushing = undefined;
    while (this.#backlog.length > 0 && this.#sent.bytesInFlight < WINDOW) {
      const piece = this.#nextPiece();
      this.#sent.bytesInFlight += piece.length;
      this.#put(++this.#sent.pieces, piece);
    }
    if (this.#backlog.length > 0) return;
    this.#room?.resolve();
    this.#room = undefined;
  }

  #nextPiece(): Buffer {
    let [count, bytes] = [0, 0];
    while (bytes < PIECE && count < this.#backlog.length) bytes += this.#backlog[count++]?.length ?? 0;
    const taken = this.#backlog.splice(0, count);
    const last = taken.at(-1);
    if (last && bytes > PIECE) this.#backlog.unshift(last.subarray(PIECE - bytes));
    return Buffer.concat(taken, Math.min(bytes, PIECE));
  }

  #put(number: number, piece?: Buffer): void {
    const head = Buffer.alloc(HEAD.length);
    head.writeUIntLE(++this.#sent.packets, HEAD.packet, 6);
    head.writeUIntLE(this.#received.pieces, HEAD.received, 6);
    head.writeUIntLE(number, HEAD.piece, 6);
    head.writeUIntLE(this.#received.packet, HEAD.heard, 6);
    this.#received.bytesUnanswered = 0;
    if (piece) this.#unacknowledged.set(number, { piece, packet: this.#sent.packets });
    this.#transmit(this.#seals.out.close(piece ? Buffer.concat([head, piece]) : head));
  }

  #end(): void {
    this.#backlog = [];
    this.#unacknowledged.clear();
    this.#flush();
    this.#over.abort();
    this.#events.emit('end');
  }
}
