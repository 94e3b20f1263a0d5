/** Applies a call's limits to what the host reads and buffers for one of its requests. */
import type { SandboxError } from '../../errors.ts';
import type { LimitName, Limits } from '../../policy/limits.ts';
import { MB } from '../../units.ts';

/** The maximum that the host holds of bodies and messages that it reads piece by piece, whatever the policy allows. */
const MAX_GATHERED_BYTES = 256 * MB;
/** Each piece has a fixed cost, which for a tiny piece is far more than its length. */
const PIECE_OVERHEAD_BYTES = 256;

type DenyOverLimit = (name: LimitName, message?: string) => SandboxError;

/** Memory that one request holds on the host. Disposing it releases all of it, and it can then be used again. */
export interface Reservation extends Disposable {
  /** Throws if the call would be over its limit. */
  add(bytes: number): void;
  /** Like `add`, for one of many pieces. */
  addPiece(piece: Buffer): void;
  /** Like `addPiece`, for a caller that can stop buffering. It reserves the piece in any case. */
  hasRoomAfter(piece: Buffer): boolean;
}

/** The memory that all the requests of a call hold on the host, which `limits.memory` would otherwise miss. */
export interface MemoryUse {
  bytes: number;
}

export class TransferLimits {
  readonly #limits: Limits;
  readonly #use: MemoryUse;
  readonly #deny: DenyOverLimit;
  readonly #reservations: Reservation[] = [];

  constructor(limits: Limits, use: MemoryUse, deny: DenyOverLimit) {
    this.#limits = limits;
    this.#use = use;
    this.#deny = deny;
  }

  /** Throws if `bytes` is more than `limits.response`. */
  assertSize(bytes: number, message?: string): void {
    if (bytes > this.#limits.response) throw this.#deny('response', message);
  }

  /** Returns a function that counts the bytes of one body, and throws once they are too many. */
  createCounter(message?: string): (chunk: Buffer) => void {
    let bytes = 0;
    return ({ length }) => {
      bytes += length;
      this.assertSize(bytes, message);
    };
  }

  async *limit(chunks: AsyncIterable<Buffer>, message?: string): AsyncGenerator<Buffer, void> {
    const count = this.createCounter(message);
    for await (const chunk of chunks) {
      count(chunk);
      yield chunk;
    }
  }

  reserve(): Reservation {
    const [use, { memory }] = [this.#use, this.#limits];
    const maxGathered = Math.min(memory, MAX_GATHERED_BYTES);
    let own = 0;
    const add = (bytes: number, max: number) => {
      if (use.bytes + bytes > max)
        throw this.#deny('memory', 'The requests and responses under way need more memory than');
      own += bytes;
      use.bytes += bytes;
    };
    const reservation: Reservation = {
      add: (bytes) => add(bytes, memory),
      addPiece: ({ length }) => add(length + PIECE_OVERHEAD_BYTES, maxGathered),
      hasRoomAfter({ length }) {
        add(length + PIECE_OVERHEAD_BYTES, Number.POSITIVE_INFINITY);
        // Optional buffers leave room for those that are not.
        return use.bytes < maxGathered / 4;
      },
      [Symbol.dispose]() {
        use.bytes -= own;
        own = 0;
      },
    };
    this.#reservations.push(reservation);
    return reservation;
  }

  /** Call this when the request is aborted. A body that is never read to its end releases nothing by itself. */
  releaseAll(): void {
    for (const reservation of this.#reservations) reservation[Symbol.dispose]();
  }

  /** Reads a whole request body. It stops at the first chunk past the size limit, for which the request is then denied. */
  async gather(chunks: AsyncIterable<Buffer>): Promise<Buffer> {
    using memory = this.reserve();
    const pieces: Buffer[] = [];
    let bytes = 0;
    for await (const chunk of chunks) {
      memory.addPiece(chunk);
      pieces.push(chunk);
      bytes += chunk.length;
      if (bytes > this.#limits.response) break;
    }
    return Buffer.concat(pieces);
  }
}
