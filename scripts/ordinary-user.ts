/** Lets root run Node in this repository as an ordinary user, without creating an account or changing any permission. */
import { spawnSync } from 'node:child_process';
import { chmodSync, chownSync, mkdirSync, mkdtempDisposableSync } from 'node:fs';
import { dirname, join } from 'node:path';

export const NOBODY_ID = 65534;
/**
 * The repository and Node may be in root's home, so a private mount namespace shows them where any user can go. There,
 * root's home is empty: a Node from conda-forge does not start if it is forbidden to look for its OpenSSL settings.
 */
const SCRIPT = `mount --bind -o ro "$1" repository && mount --bind -o ro "$2" node && shift 2 && cd repository &&
mount -t tmpfs -o mode=755 none /root &&
exec setpriv --reuid ${NOBODY_ID} --regid ${NOBODY_ID} --clear-groups node "$@"`;

/** Returns Node's exit code. */
export function runAsOrdinaryUser(nodeArgs: string[], variables: Record<string, string> = {}): number {
  // Node is mounted in a native sandbox at its own path, and the tests expect an empty /tmp there.
  using folder = mkdtempDisposableSync('/var/tmp/sandbox-user-');
  const at = (name: string) => join(folder.path, name);
  chmodSync(folder.path, 0o755);
  for (const name of ['repository', 'node', 'home']) mkdirSync(at(name));
  chownSync(at('home'), NOBODY_ID, NOBODY_ID);
  const env = {
    HOME: at('home'),
    PATH: `${at('node/bin')}:/usr/local/bin:/usr/bin:/bin`,
    CI: process.env.CI,
    ...variables,
  };
  const sources = [process.cwd(), dirname(dirname(process.execPath))];
  const args = ['--mount', '/bin/sh', '-c', SCRIPT, 'sh', ...sources, ...nodeArgs];
  const { status, error } = spawnSync('unshare', args, { cwd: folder.path, env, stdio: 'inherit' });
  if (error) throw error;
  return status ?? 1;
}
