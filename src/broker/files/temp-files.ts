/**
 * Stores the contents of one call's files, in memory or in a temporary directory on the host. Each file is named by a
 * number, so no name, mode or link that a skill chose ever reaches the host's file system.
 */
import { closeSync, constants, ftruncateSync, openSync, readlinkSync, readSync, rmSync, writeSync } from 'node:fs';
import { lstat, readdir, rm } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describeCause, getErrorCode, SandboxError } from '../../errors.ts';
import { MB } from '../../units.ts';
import { type Content, MAX_SMALL_FILE_BYTES } from './content.ts';

/** A process id means something only within its namespace, and containers can share a temp folder. */
const pidNamespace = () => (process.platform === 'linux' ? readlinkSync('/proc/self/ns/pid').replace(/\D/g, '') : '0');
/** Captures the PID namespace and the process id. tmp-promise appends the id and a random part to the prefix. */
const TEMP_DIR_NAME = /^skill-sandbox-(\d+)-(\d+)-\w+$/;
/** Twice the maximum of `limits.timeout`. */
const ABANDONED_AFTER_MS = 48 * 3_600_000;

/** Creates a private directory, which a later run removes if this process dies without doing so. */
export function createTempDir(): string {
  try {
    // Loaded here, because loading throws if the temp folder is missing. That must not stop a call that writes no file.
    const { dirSync }: typeof import('tmp-promise') = createRequire(import.meta.filename)('tmp-promise');
    return String(dirSync({ prefix: `skill-sandbox-${pidNamespace()}`, mode: 0o700, keep: true }).name);
  } catch (error) {
    const message = `The host's temp folder cannot be used: ${describeCause(error)}.`;
    throw new SandboxError('BACKEND_UNAVAILABLE', message, 'Set TMPDIR to a folder that the sandbox can write to.');
  }
}

/** Reports a full temp folder as the host's problem, so that it is not mistaken for a skill error or `limits.disk`. */
export function toTempDirError(error: unknown): unknown {
  if (!['ENOSPC', 'EDQUOT'].includes(String(getErrorCode(error))) || !Object(error).syscall) return error;
  const message = "The host's temp folder is full, so the call's files cannot be stored.";
  return new SandboxError('BACKEND_UNAVAILABLE', message, 'Free some space there, or set TMPDIR to a larger folder.');
}

/** Creating and removing a file costs far more than copying a small one, so small files stay in memory up to this total. */
const MAX_IN_MEMORY_BYTES = 64 * MB;
/** All calls share the total, so that the host's memory does not grow with their number. */
let inMemoryBytes = 0;

export class TempFiles {
  /** A buffer is replaced and never changed, so one that has been handed out stays as it was. */
  readonly #inMemory = new Map<number, Buffer>();
  readonly #onDisk = new Set<number>();
  #dir: string | undefined;
  #isRemoved = false;

  /** The first use creates the directory. A file that is in memory is written out. */
  pathOf(inode: number): string {
    this.#requireOpen();
    this.#dir ??= createTempDir();
    this.#onDisk.add(inode);
    const bytes = this.#takeFromMemory(inode);
    if (bytes) this.write(inode, 0, bytes);
    return join(this.#dir, String(inode));
  }

  /** The file must have been written to. */
  contentOf(inode: number): Content {
    return this.#inMemory.get(inode) ?? this.pathOf(inode);
  }

  read(inode: number, position: number, length: number): Buffer {
    const stored = this.#inMemory.get(inode);
    if (stored) return stored.subarray(position, position + length);
    const bytes = Buffer.allocUnsafe(length);
    const count = this.#withFile(inode, (descriptor) => readSync(descriptor, bytes, 0, length, position));
    return bytes.subarray(0, count);
  }

  write(inode: number, position: number, bytes: Buffer): void {
    const resized = this.#resize(inode, Math.max(this.#inMemory.get(inode)?.length ?? 0, position + bytes.length));
    if (resized) return void resized.set(bytes, position);
    this.#withFile(inode, (descriptor) => {
      for (let i = 0; i < bytes.length; ) i += writeSync(descriptor, bytes, i, bytes.length - i, position + i);
    });
  }

  truncate(inode: number, length: number): void {
    if (!this.#resize(inode, length)) this.#withFile(inode, (descriptor) => ftruncateSync(descriptor, length));
  }

  free(inode: number): void {
    this.#takeFromMemory(inode);
    if (this.#onDisk.has(inode)) rmSync(this.pathOf(inode), { force: true });
    this.#onDisk.delete(inode);
  }

  async remove(): Promise<void> {
    this.#isRemoved = true;
    for (const inode of this.#inMemory.keys()) this.#takeFromMemory(inode);
    if (this.#dir) await rm(this.#dir, { recursive: true, force: true });
  }

  #requireOpen(): void {
    if (this.#isRemoved) throw new Error('The call has ended.');
  }

  /** Replaces the file with a copy of this length in memory. Returns undefined if the file belongs on disk. */
  #resize(inode: number, length: number): Buffer | undefined {
    this.#requireOpen();
    const fits = length <= MAX_SMALL_FILE_BYTES && inMemoryBytes + length <= MAX_IN_MEMORY_BYTES;
    if (!fits || this.#onDisk.has(inode)) return undefined;
    const resized = Buffer.alloc(length);
    this.#takeFromMemory(inode)?.copy(resized);
    this.#inMemory.set(inode, resized);
    inMemoryBytes += length;
    return resized;
  }

  #takeFromMemory(inode: number): Buffer | undefined {
    const bytes = this.#inMemory.get(inode);
    this.#inMemory.delete(inode);
    inMemoryBytes -= bytes?.length ?? 0;
    return bytes;
  }

  /** Opens the file for each operation, so that a skill cannot exhaust the host's file descriptors. */
  #withFile<Value>(inode: number, use: (descriptor: number) => Value): Value {
    let descriptor: number | undefined;
    try {
      descriptor = openSync(this.pathOf(inode), constants.O_RDWR | constants.O_CREAT, 0o600);
      return use(descriptor);
    } catch (error) {
      throw toTempDirError(error);
    } finally {
      if (descriptor !== undefined) closeSync(descriptor);
    }
  }
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return getErrorCode(error) !== 'ESRCH';
  }
}

/** Removes this user's temp directories whose process has died. Failures are ignored, and retried at the next start. */
export async function removeAbandonedTempDirs(): Promise<void> {
  const removeIfAbandoned = async (name: string) => {
    const [, namespace, pid] = TEMP_DIR_NAME.exec(name) ?? [];
    const path = join(tmpdir(), name);
    const stats = await lstat(path);
    const abandoned =
      namespace === pidNamespace() ? !isRunning(Number(pid)) : Date.now() - stats.mtimeMs > ABANDONED_AFTER_MS;
    if (abandoned && stats.isDirectory() && stats.uid === process.getuid?.())
      await rm(path, { recursive: true, force: true });
  };
  const names = await readdir(tmpdir()).catch(() => []);
  await Promise.allSettled(names.filter((name) => TEMP_DIR_NAME.test(name)).map(removeIfAbandoned));
}
