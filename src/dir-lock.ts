/** One load or save of a kept folder at a time, among all processes. The kernel drops the lock of one that dies. */
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { setTimeout } from 'node:timers/promises';

export const LOCK_FILE = 'lock';
const SQLITE_BUSY = 5;
const MAX_RETRY_DELAY_MS = 50;
/** Far more than any copy takes. A process that has been suspended would hold the lock for good. */
const LOCK_TIMEOUT_MS = 120_000;

/** The file is opened anew for each try, as the folder may have been cleared since the last. */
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

/** SQLite's own way to wait would block the event loop, and with it a holder in this very process. */
export async function lockDir(dir: string, signal?: AbortSignal): Promise<Disposable> {
  for (let tries = 1, deadline = performance.now() + LOCK_TIMEOUT_MS; ; tries++) {
    signal?.throwIfAborted();
    try {
      return tryLock(dir, LOCK_FILE);
    } catch (error) {
      if ((Object(error).errcode & 0xff) !== SQLITE_BUSY || performance.now() > deadline) throw error;
    }
    await setTimeout(Math.random() * Math.min(2 * tries, MAX_RETRY_DELAY_MS));
  }
}
