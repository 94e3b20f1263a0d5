/** Installs the packages that a direct run of a skill needs, without the product and without running any of their code. */
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { sha256 } from './skills.js';

const CACHE = join(import.meta.dirname, '../../node_modules/.cache/public-skills');

/**
 * @param {{ pip: string[], npm: string[] }} packages
 * @returns A folder that has `venv` and `node_modules`.
 */
export function installPackages({ pip, npm }) {
  const folder = join(CACHE, sha256(JSON.stringify([pip, npm])).slice(0, 16));
  const done = join(folder, 'done');
  if (existsSync(done)) return folder;

  mkdirSync(join(folder, 'node_modules'), { recursive: true });
  /** @type {(program: string, ...args: string[]) => void} */
  const run = (program, ...args) => {
    const { status, stderr, error } = spawnSync(program, args, { cwd: folder, encoding: 'utf8' });
    if (status !== 0) throw error ?? new Error(stderr);
  };
  run('/usr/bin/python3', '-m', 'venv', '--without-pip', 'venv');
  if (pip.length > 0) run('uv', 'pip', 'install', '--python', 'venv', '--only-binary', ':all:', ...pip);
  if (npm.length > 0) run('npm', 'install', '--prefix', folder, '--ignore-scripts', ...npm);
  writeFileSync(done, '');
  return folder;
}
