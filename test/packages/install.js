/** Installs the npm packages for these tests. They are large, so they are not installed with the project. */
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, readFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import lock from './package-lock.json' with { type: 'json' };

const HERE = import.meta.dirname;

function isInstalled([path, { version }]) {
  const file = join(HERE, path, 'package.json');
  return path === '' || (existsSync(file) && JSON.parse(readFileSync(file, 'utf8')).version === version);
}

export function install() {
  if (Object.entries(lock.packages).every(isInstalled)) return;
  execFileSync('npm', ['ci', '--prefix', '.', '--ignore-scripts', '--no-audit', '--no-fund', '--no-update-notifier'], {
    cwd: HERE,
    env: { ...process.env, PATH: dirname(process.execPath) + delimiter + process.env.PATH },
    stdio: ['ignore', 2, 2],
  });
}

/** Copies a package and all that it depends on into the skill at `root`. */
export function copyInto(root, name) {
  const names = new Set([name]);
  for (const each of names) {
    const path = `node_modules/${each}`;
    cpSync(join(HERE, path), join(root, path), { recursive: true });
    for (const needed of Object.keys(lock.packages[path].dependencies ?? {})) names.add(needed);
  }
}
