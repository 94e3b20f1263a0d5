/** The other sandboxes. They are large, so they are installed here, on first use, and not with the project. */
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import manifest from './package.json' with { type: 'json' };

export const PINNED = manifest.dependencies;

/** @param {string} path */
export const peerFile = (path) => join(import.meta.dirname, 'node_modules', path);

/** @param {[name: string, version: string]} peer */
function isInstalled([name, version]) {
  const file = peerFile(`${name}/package.json`);
  return existsSync(file) && JSON.parse(readFileSync(file, 'utf8')).version === version;
}

/** A failure does not stop the run: each peer that is missing is then reported in its own row. */
export function installPeers() {
  if (Object.entries(PINNED).every(isInstalled)) return;
  console.error('Installing the peers under bench/');
  const { status } = spawnSync('npm', ['ci', '--prefix', '.', '--no-audit', '--no-fund', '--no-update-notifier'], {
    cwd: import.meta.dirname,
    env: { ...process.env, PATH: dirname(process.execPath) + delimiter + process.env.PATH },
    stdio: ['ignore', 2, 2],
  });
  if (status !== 0) console.error('npm could not install the peers.');
}
