/** Makes git repositories for the tests of workspaces. git gets a home of its own, so the machine's settings do not count. */
import { execFileSync } from 'node:child_process';
import { folder } from '../support/sandbox.js';

for (const name of Object.keys(process.env)) if (/^(GIT_|EMAIL$|XDG_CONFIG_HOME$)/.test(name)) delete process.env[name];
process.env.GIT_CONFIG_NOSYSTEM = '1';
process.env.XDG_CONFIG_HOME = folder();
process.env.GIT_CONFIG_GLOBAL = `${folder({ config: '[user]\nname = Ada\nemail = ada@example.test\n' })}/config`;

/** Runs a shell command on the host, and returns its output. */
export const sh = (cwd, command) => execFileSync('bash', ['-ec', command], { cwd, encoding: 'utf8', stdio: 'pipe' });

/** Returns a folder that has `files` in its first commit. `setup` runs there afterwards. */
export function repository(files, setup = '', initFlags = '') {
  const dir = folder(files);
  sh(dir, `git init -qb main ${initFlags}; git add .; git commit -qm one; ${setup}`);
  return dir;
}

/** Prints nothing for a repository that is valid and has no uncommitted change. */
export const findDamage = (dir) => sh(dir, 'git fsck --strict --no-dangling 2>&1; git status --porcelain');
