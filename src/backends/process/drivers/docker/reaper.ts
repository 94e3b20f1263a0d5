/**
 * Starts the reaper, which removes containers if the host process dies. A started container exits when the host's
 * connection closes, but a container that was only created has no connection. The reaper is a shell that reads a pipe
 * from the host, and runs `reaper-main.ts` if the pipe closes without a line.
 */
import { spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import { join } from 'node:path';
import type { EngineAddress } from '../../../../engine-address.ts';
import { PACKAGE_ROOT } from '../../../../paths.ts';

export function spawnReaper(owner: string, address: EngineAddress | undefined) {
  // The user may switch contexts, or start another engine, before the reaper runs.
  const engine = address?.context ? { DOCKER_CONTEXT: address.context } : { DOCKER_HOST: address?.host };
  const command = [process.execPath, join(PACKAGE_ROOT, 'dist/reaper.cjs'), owner];
  const shell = spawn('/bin/sh', ['-c', 'read -r _ || exec "$@"', 'skill-sandbox-reaper', ...command], {
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
    env: { ...process.env, ...engine },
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
