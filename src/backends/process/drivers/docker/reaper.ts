/**
 * Starts the reaper, which removes containers if the host process dies. A started container exits when the host's
 * connection closes, but a container that was only created has no connection. The reaper is a shell that reads a pipe
 * from the host, and runs `reaper-main.ts` if the pipe closes without a line.
 */
import { spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import { join } from 'node:path';
import { PACKAGE_ROOT } from '../../../../paths.ts';

export function spawnReaper(owner: string) {
  const command = [process.execPath, join(PACKAGE_ROOT, 'dist/reaper.cjs'), owner];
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
    /** Makes the reaper remove the remaining containers now. The host can exit meanwhile. */
    reap: () => void shell.stdin.end(),
  };
}
