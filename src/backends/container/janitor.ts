/**
 * A started container goes with its host's connection, but one that was only created has none. So a shell waits on a
 * pipe from the host, and if that closes without a word, it removes what the host left.
 */
import { spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import { join } from 'node:path';
import { PACKAGE_ROOT } from '../../paths.ts';

export interface Janitor {
  dismiss(): Promise<void>;
  /** Has it remove what is left now. The host need not stay for that. */
  sweep(): void;
}

export function hireJanitor(owner: string): Janitor {
  const sweep = [process.execPath, join(PACKAGE_ROOT, 'dist/sweep-containers.js'), owner];
  const shell = spawn('/bin/sh', ['-c', 'read -r _ || exec "$@"', 'skill-sandbox-janitor', ...sweep], {
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
  const exited = new Promise<void>((resolve) => shell.on('error', () => resolve()).on('exit', () => resolve()));
  shell.unref();
  (shell.stdin as Socket).on('error', () => {}).unref();
  return {
    dismiss() {
      shell.ref();
      shell.stdin.end('\n');
      return exited;
    },
    sweep: () => void shell.stdin.end(),
  };
}
