/**
 * Carries many duplex streams over the one connection between the host and an agent, each with its own flow control.
 * Only the agent opens streams. HTTP/2 would do the same, but both sides would have to load it at every start.
 *
 * A frame is its type (1 byte), its stream's id (4), its payload's length (4), and the payload. Numbers are big-endian.
 */
import { Duplex } from 'node:stream';
import { KB } from '../../units.ts';

/** `open` carries the request, and `credit` how much more the other side may send. `reset` abandons a stream. */
export const FRAME = { open: 0, data: 1, end: 2, credit: 3, reset: 4 } as const;
const HEADER_BYTES = 9;
const MAX_PAYLOAD_BYTES = 64 * KB;
/** What may be sent on a stream and not yet read. With `MAX_STREAMS`, it bounds the memory that an agent can fill. */
export const WINDOW_BYTES = 256 * KB;
export const MAX_STREAMS = 256;
/** A small frame takes this much of the window, because keeping it costs more than its bytes. */
const MIN_FRAME_COST = KB;
/** Far more than flow control allows. It is reached by an agent that provokes answers and reads none. */
const MAX_UNSENT_FRAMES = 20_000;
const NO_PAYLOAD = Buffer.alloc(0);

type SendFrame = (type: number, payload?: Buffer, onSent?: () => void) => void;

const toCost = ({ length }: Buffer) => Math.max(length, MIN_FRAME_COST);

class Stream extends Duplex {
  readonly #send: SendFrame;
  #credit = WINDOW_BYTES;
  #unreadCost = 0;
  #resumeWrite: (() => void) | undefined;
  #hasPeerEnded = false;
  #isReset = false;

  constructor(send: SendFrame) {
    // With this, `_read` is called only once the reader has taken everything.
    super({ readableHighWaterMark: 1 });
    this.#send = send;
    this.on('error', () => {});
  }

  /** Returns false if the frame breaks the protocol. */
  receive(type: number, payload: Buffer): boolean {
    if (type === FRAME.data || type === FRAME.end) {
      if (type === FRAME.data) this.#unreadCost += toCost(payload);
      if (this.#hasPeerEnded || this.#unreadCost > WINDOW_BYTES) return false;
      this.#hasPeerEnded = type === FRAME.end;
      // A small slice is copied, because it would keep its whole chunk in memory. So would a copy in `Buffer`'s pool.
      const isSmall = 2 * payload.length < payload.buffer.byteLength;
      this.push(this.#hasPeerEnded ? null : isSmall ? new Uint8Array(payload) : payload);
      return true;
    }
    if (type === FRAME.reset) this.#isReset = true;
    else if (type === FRAME.credit && payload.length === 4)
      this.#credit = Math.min(this.#credit + payload.readUInt32BE(), WINDOW_BYTES);
    else return false;
    // As with TCP, data that was sent in full can still be read, and only the next write fails.
    if (this.#isReset && !this.#hasPeerEnded) this.destroy();
    else this.#resumeWrite?.();
    return true;
  }

  override _read(): void {
    if (this.#unreadCost < WINDOW_BYTES / 2) return;
    const payload = Buffer.allocUnsafe(4);
    payload.writeUInt32BE(this.#unreadCost);
    this.#unreadCost = 0;
    this.#send(FRAME.credit, payload);
  }

  override _write(chunk: Buffer, encoding: BufferEncoding, done: () => void): void {
    this.#resumeWrite = undefined;
    if (this.#isReset) return void this.destroy();
    let rest = chunk;
    while (this.#credit >= MIN_FRAME_COST) {
      const payload = rest.subarray(0, Math.min(this.#credit, MAX_PAYLOAD_BYTES));
      rest = rest.subarray(payload.length);
      this.#credit -= toCost(payload);
      // Waiting for the connection stops a peer that gives credit and does not read.
      const isLast = rest.length === 0 || this.#credit < MIN_FRAME_COST;
      const next = () => (rest.length === 0 ? done() : this.destroyed || this._write(rest, encoding, done));
      this.#send(FRAME.data, payload, isLast ? next : undefined);
      if (isLast) return;
    }
    this.#resumeWrite = () => this._write(rest, encoding, done);
  }

  override _writev(writes: { chunk: Buffer }[], done: () => void): void {
    this._write(Buffer.concat(writes.map(({ chunk }) => chunk)), 'binary', done);
  }

  override _final(done: () => void): void {
    this.#send(FRAME.end);
    done();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    if (!this.#isReset && !(this.writableFinished && this.#hasPeerEnded)) this.#send(FRAME.reset);
    done(error);
  }
}

export interface MultiplexerListeners {
  /** Without it, the other side may open no stream. */
  onOpen?(request: string, stream: Duplex): void;
  /** The connection has closed, or the other side has broken the protocol. */
  onClose(): void;
}

export class Multiplexer {
  readonly #connection: Duplex;
  readonly #listeners: MultiplexerListeners;
  readonly #streams = new Map<number, Stream>();
  #lastId = 0;
  #unparsed: Buffer = NO_PAYLOAD;
  #batch: { parts: Buffer[]; onSent?: () => void }[] = [];
  #unsentFrames = 0;

  constructor(connection: Duplex, listeners: MultiplexerListeners) {
    this.#connection = connection;
    this.#listeners = listeners;
    connection.on('error', () => {}).on('data', (chunk: Buffer) => this.#parse(chunk));
    connection.on('close', () => {
      listeners.onClose();
      for (const stream of this.#streams.values()) stream.destroy();
    });
  }

  open(request: string): Duplex {
    this.#send(++this.#lastId, FRAME.open, Buffer.from(request));
    return this.#addStream(this.#lastId);
  }

  #addStream(id: number): Stream {
    const stream = new Stream((type, payload, onSent) => this.#send(id, type, payload, onSent));
    this.#streams.set(id, stream);
    return stream.on('close', () => this.#streams.delete(id));
  }

  #parse(chunk: Buffer): void {
    const bytes = this.#unparsed.length > 0 ? Buffer.concat([this.#unparsed, chunk]) : chunk;
    let start = 0;
    while (start + HEADER_BYTES <= bytes.length && !this.#connection.destroyed) {
      const length = bytes.readUInt32BE(start + 5);
      const end = start + HEADER_BYTES + length;
      if (length > MAX_PAYLOAD_BYTES) return void this.#connection.destroy();
      if (end > bytes.length) break;
      if (!this.#receive(bytes.readUInt8(start), bytes.readUInt32BE(start + 1), bytes.subarray(end - length, end)))
        return void this.#connection.destroy();
      start = end;
    }
    this.#unparsed = bytes.subarray(start);
  }

  /** Returns false if the frame breaks the protocol. One for a closed stream may have crossed its `reset`. */
  #receive(type: number, id: number, payload: Buffer): boolean {
    if (type !== FRAME.open) return this.#streams.get(id)?.receive(type, payload) ?? id <= this.#lastId;
    if (!this.#listeners.onOpen || id !== ++this.#lastId) return false;
    if (this.#streams.size < MAX_STREAMS) this.#listeners.onOpen(String(payload), this.#addStream(id));
    else this.#send(id, FRAME.reset);
    return true;
  }

  #send(id: number, type: number, payload: Buffer = NO_PAYLOAD, onSent?: () => void): void {
    if (++this.#unsentFrames > MAX_UNSENT_FRAMES) return void this.#connection.destroy();
    const header = Buffer.allocUnsafe(HEADER_BYTES);
    header.writeUInt8(type, 0);
    header.writeUInt32BE(id, 1);
    header.writeUInt32BE(payload.length, 5);
    if (this.#batch.push({ parts: [header, payload], onSent }) === 1) process.nextTick(() => this.#flush());
  }

  /** One write for several frames wakes the other side only once. */
  #flush(): void {
    const batch = this.#batch.splice(0);
    this.#connection.write(Buffer.concat(batch.flatMap(({ parts }) => parts)), () => {
      this.#unsentFrames -= batch.length;
      for (const { onSent } of batch) onSent?.();
    });
  }
}
