/** Lets root run Node in this repository as an ordinary user, without creating an account or changing any permission. */
import { spawnSync } from 'node:child_process';
import { chmodSync, chownSync, mkdirSync, mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

const NOBODY_ID = 65534;
/** The repository and Node may be in root's home, so a private mount namespace shows them where any user can go. */
const SCRIPT = `mount --bind -o ro "$1" repository && mount --bind -o ro "$2" node && shift 2 && cd repository &&
exec setpriv --reuid ${NOBODY_ID} --regid ${NOBODY_ID} --clear-groups node "$@"`;

/** Returns Node's exit code. */
export function runAsOrdinaryUser(nodeArgs: string[]): number {
  using folder = mkdtempDisposableSync(join(tmpdir(), 'sandbox-user-'));
  const at = (name: string) => join(folder.path, name);
  chmodSync(folder.path, 0o755);
  for (const name of ['repository', 'node', 'home']) mkdirSync(at(name));
  chownSync(at('home'), NOBODY_ID, NOBODY_ID);
  const env = {
    HOME: at('home'),
    PATH: `${at('node/bin')}:/usr/local/bin:/usr/bin:/bin`,
    CI: process.env.CI,
    // A Node from conda-forge looks for this file where it was installed, and does not start if that is forbidden.
    OPENSSL_CONF: '/dev/null',
  };
  const sources = [process.cwd(), dirname(dirname(process.execPath))];
  const args = ['--mount', '/bin/sh', '-c', SCRIPT, 'sh', ...sources, ...nodeArgs];
  const { status, error } = spawnSync('unshare', args, { cwd: folder.path, env, stdio: 'inherit' });
  if (error) throw error;
  return status ?? 1;
}
