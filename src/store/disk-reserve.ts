/** Sets disk space aside, so that an operator can still revoke a token when the disk is full. */
import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { KB } from '../units.ts';
import { RESERVE_DIR } from './state-dir.ts';

/** The reserve is freed one file at a time, so that other writers cannot take it all. Each file frees an inode too. */
const PIECE_BYTES = 64 * KB;
const MAX_PIECES = 16;
/** The reserve takes at most this share of a tiny disk. */
const MAX_SHARE = 1 / 8;

export class DiskReserve {
  readonly #dir: string;
  readonly #pieces: string[];

  constructor(stateDir: string, diskBytes: number) {
    this.#dir = join(stateDir, RESERVE_DIR);
    const length = Math.min(MAX_PIECES, Math.floor((diskBytes * MAX_SHARE) / PIECE_BYTES));
    this.#pieces = Array.from({ length }, (_, index) => join(this.#dir, String(index).padStart(8, '0')));
  }

  /** Refills as far as free space allows. The bytes are random, so that a file system cannot compress them. */
  refill(): void {
    try {
      for (const piece of this.#pieces) {
        const missing = PIECE_BYTES - (statSync(piece, { throwIfNoEntry: false })?.size ?? 0);
        if (missing <= 0) continue;
        // In another user's state, root must leave nothing that this user could not remove.
        if (statSync(join(this.#dir, '..')).uid !== 0 && process.geteuid?.() === 0 && !existsSync(this.#dir)) return;
        mkdirSync(this.#dir, { recursive: true, mode: 0o700 });
        writeFileSync(piece, randomBytes(missing), { flag: 'a', mode: 0o600 });
      }
    } catch {
      // The disk is still full. The next process to open the store, or the next cleanup, tries again.
    }
  }

  /** Frees one piece. Returns false if none is left. */
  release(): boolean {
    const piece = this.#pieces.findLast((path) => existsSync(path));
    if (piece) rmSync(piece, { force: true });
    return piece !== undefined;
  }
}
