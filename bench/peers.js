/** The other sandboxes. They are large, so they are installed here, on first use, and not with the project. */
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { basename, delimiter, dirname, join } from 'node:path';
import manifest from './package.json' with { type: 'json' };

export const PINNED = manifest.dependencies;

/** @param {string} path */
export const peerFile = (path) => join(import.meta.dirname, 'node_modules', path);

const SANDLOCK = {
  version: manifest.crates['sandlock-cli'],
  root: peerFile(`.sandlock-${manifest.crates['sandlock-cli']}`),
};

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

/** Its makers publish the command only as source. The features left out are ones that a plain run does not use. */
function buildSandlock() {
  console.error('Building sandlock under bench/, which takes a few minutes');
  const crate = ['sandlock-cli', '--version', SANDLOCK.version, '--locked', '--no-default-features'];
  const { status, error } = spawnSync('cargo', ['install', ...crate, '--root', SANDLOCK.root], {
    stdio: ['ignore', 2, 2],
  });
  if (status !== 0) throw new Error(error ? `building it needs cargo (${error.message})` : 'cargo could not build it');
}

/**
 * sandlock around an interpreter, which may read the system's folders, its own installation and the working directory.
 * It may write nothing and reach no host. On a kernel with too old a Landlock, sandlock's own error is reported.
 * @param {ReturnType<typeof import('./command.js').commandsIn>} command
 * @param {[interpreter: string, ...string[]]} words The interpreter is an absolute path in a `bin` folder.
 * @returns {import('./race.js').Contender}
 */
export function sandlockAround(command, words) {
  const binary = join(SANDLOCK.root, 'bin/sandlock');
  const readable = ['/usr', '/lib', '/lib64', '/etc', dirname(dirname(realpathSync(words[0]))), '.'].filter(existsSync);
  const grants = readable.flatMap((path) => ['-r', path]);
  const name = `sandlock ${SANDLOCK.version} around ${basename(words[0])}`;
  return {
    name,
    start() {
      if (!existsSync(binary)) buildSandlock();
      return command(name, [binary, 'run', ...grants, '--', ...words]).start();
    },
  };
}
