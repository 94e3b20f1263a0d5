/**
 * A started container goes with its host's connection, but one that was only created has none. So a shell waits on a
 * pipe from the host, and if that closes without a word, it removes what the host left.
 */
import { spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import { join } from 'node:path';
import { PACKAGE_ROOT } from '../../../../paths.ts';

export interface Reaper {
  cancel(): Promise<void>;
  /** Has it remove what is left now. The host need not stay for that. */
  reap(): void;
}

export function spawnReaper(owner: string): Reaper {
  const command = [process.execPath, join(PACKAGE_ROOT, 'dist/reaper.js'), owner];
  const shell = spawn('/bin/sh', ['-c', 'read -r _ || exec "$@"', 'skill-sandbox-reaper', ...command], {
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
  const exited = new Promise<void>((resolve) => shell.on('error', () => resolve()).on('exit', () => resolve()));
  shell.unref();
  (shell.stdin as Socket).on('error', () => {}).unref();
  return {
    cancel() {
      shell.ref();
      shell.stdin.end('\n');
      return exited;
    },
    reap: () => void shell.stdin.end(),
  };
}
