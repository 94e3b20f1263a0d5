/** Keeps what was learned from one of the host's programs in the user's cache, until that program's file changes. */
import { execFile } from 'node:child_process';
import { hash } from 'node:crypto';
import * as fs from 'node:fs';
import { createRequire } from 'node:module';
import { basename, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { tryOrUndefined } from '../errors.ts';
import { PACKAGE_ROOT } from '../paths.ts';

export function isBinary(path: string): boolean {
  const [descriptor, magic] = [fs.openSync(path, 'r'), Buffer.alloc(4)];
  try {
    fs.readSync(descriptor, magic);
    return magic.toString('latin1') === '\x7fELF';
  } finally {
    fs.closeSync(descriptor);
  }
}

/** `subject` says what the file at that path holds. */
export function toCachePath(program: string, subject: unknown): string {
  const { cacheDir } = createRequire(import.meta.filename)(join(PACKAGE_ROOT, 'bin/cache.js'));
  const { ino, size, ctimeMs } = fs.statSync(program);
  const identity = [program, fs.realpathSync.native(program), ino, size, ctimeMs];
  return join(cacheDir(), 'programs', hash('sha256', JSON.stringify([identity, subject])));
}

/** A script, or a link to a binary of another name, may be a version manager that runs a different program each time. */
const isSelfContained = (program: string) =>
  basename(fs.realpathSync.native(program)).startsWith(basename(program)) && isBinary(program);

/** Returns the stdout of a command that only describes the program. Rejects if the command fails. */
export async function describeProgram(program: string, args: string[], env = process.env): Promise<string> {
  const path = tryOrUndefined(() => isSelfContained(program) && toCachePath(program, args));
  const cached = path && tryOrUndefined(() => fs.readFileSync(path, 'utf8'));
  if (cached) return cached;
  const { stdout } = await promisify(execFile)(program, args, { env, cwd: '/', timeout: 30_000 });
  if (path) tryOrUndefined(() => save(path, stdout));
  return stdout;
}

function save(path: string, text: string): void {
  fs.mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  fs.writeFileSync(`${path}.${process.pid}`, text);
  fs.renameSync(`${path}.${process.pid}`, path);
}
