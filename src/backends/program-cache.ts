/** Keeps what one of the host's programs says about itself in the user's cache, until the program's file changes. */
import { execFile } from 'node:child_process';
import { hash } from 'node:crypto';
import * as fs from 'node:fs';
import { basename, join } from 'node:path';
import { promisify } from 'node:util';
import { tryOrUndefined } from '../errors.ts';
import { requireFromBin } from '../paths.ts';

export function isBinary(path: string): boolean {
  const [descriptor, magic] = [fs.openSync(path, 'r'), Buffer.alloc(4)];
  try {
    fs.readSync(descriptor, magic);
    return magic.toString('latin1') === '\x7fELF';
  } finally {
    fs.closeSync(descriptor);
  }
}

/** `bin/cache.js` */
interface PrivateCache {
  openCodeCacheDir(): string | undefined;
  readPrivateFile(path: string): Buffer | undefined;
  writePrivateFile(path: string, write: (partial: string) => void): void;
}

function toCachePath(dir: string, program: string, args: string[]): string {
  const { ino, size, ctimeMs } = fs.statSync(program);
  const identity = [program, fs.realpathSync.native(program), ino, size, ctimeMs, args];
  return join(dir, 'programs', hash('sha256', JSON.stringify(identity)));
}

/** A script, or a link to a binary of another name, may be a version manager that runs a different program each time. */
const isSelfContained = (program: string) =>
  basename(fs.realpathSync.native(program)).startsWith(basename(program)) && isBinary(program);

/** Returns the stdout of a command that only describes the program. Rejects if the command fails. */
export async function describeProgram(program: string, args: string[], env = process.env): Promise<string> {
  const cache = requireFromBin<PrivateCache>('cache.js');
  const dir = cache.openCodeCacheDir();
  const path = dir && tryOrUndefined(() => isSelfContained(program) && toCachePath(dir, program, args));
  const cached = path && cache.readPrivateFile(path);
  if (cached) return String(cached);
  const { stdout } = await promisify(execFile)(program, args, { env, cwd: '/', timeout: 30_000 });
  if (path) cache.writePrivateFile(path, (partial) => fs.writeFileSync(partial, stdout));
  return stdout;
}
