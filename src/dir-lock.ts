/** Locks a directory across processes. It uses a SQLite file lock, which the kernel releases if its holder dies. */
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { setTimeout } from 'node:timers/promises';

export const LOCK_FILE = 'lock';
const SQLITE_BUSY = 5;
const MAX_RETRY_DELAY_MS = 50;
/** Far longer than any holder needs. Without a timeout, a suspended process would block the others forever. */
const LOCK_TIMEOUT_MS = 120_000;

export const isLockTaken = (error: unknown): boolean => (Object(error).errcode & 0xff) === SQLITE_BUSY;

/** Throws if the lock is taken. Each attempt opens the file again, because the directory may have been deleted. */
export function tryLock(dir: string, fileName: string): DatabaseSync {
  mkdirSync(dir, { recursive: true, mode: 0o700 });
  const file = new DatabaseSync(join(dir, fileName));
  try {
    file.exec('PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE');
    return file;
  } catch (error) {
    file.close();
    throw error;
  }
}

/** Takes a lock that many can hold at once, and that keeps `tryLock` out. Throws if `tryLock` has the file. */
export function tryLockShared(dir: string, fileName: string): DatabaseSync {
  const file = new DatabaseSync(join(dir, fileName), { readOnly: true });
  try {
    file.exec('BEGIN; PRAGMA schema_version');
    return file;
  } catch (error) {
    file.close();
    throw error;
  }
}

/** Waits by polling. SQLite's busy timeout would block the event loop, and so any holder in this same process. */
export async function lockDir(dir: string, signal?: AbortSignal): Promise<Disposable> {
  for (let tries = 1, deadline = performance.now() + LOCK_TIMEOUT_MS; ; tries++) {
    signal?.throwIfAborted();
    try {
      return tryLock(dir, LOCK_FILE);
    } catch (error) {
      if (!isLockTaken(error) || performance.now() > deadline) throw error;
    }
    await setTimeout(Math.random() * Math.min(2 * tries, MAX_RETRY_DELAY_MS));
  }
}
