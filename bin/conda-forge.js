/** Downloads a program from conda-forge into the user's cache. Like all of `bin/`, this must run on Node 20. */
const { spawn } = require('node:child_process');
const { existsSync, mkdirSync, realpathSync, rmSync, symlinkSync } = require('node:fs');
const { join } = require('node:path');
const { cacheDir } = require('./cache.js');

const INSTALLERS = ['micromamba', 'mamba', 'conda'];

/** @typedef {import('../src/packages/conda-forge.ts').CondaForge} CondaForge */

/**
 * @param {string} command
 * @param {string[]} args
 * @param {import('node:child_process').StdioOptions} stdio
 * @returns {Promise<boolean>}
 */
const succeeds = (command, args, stdio) =>
  new Promise((resolve) => {
    spawn(command, args, { stdio })
      .on('error', () => resolve(false))
      .on('exit', (status) => resolve(status === 0));
  });

async function findInstaller() {
  for (const installer of INSTALLERS) if (await succeeds(installer, ['--version'], 'ignore')) return installer;
  return undefined;
}

/** @type {CondaForge['findDownloaded']} */
function findDownloaded({ folder, binary }) {
  const path = join(cacheDir(), folder, binary);
  return existsSync(path) ? realpathSync(path) : undefined;
}

/**
 * Each run downloads into its own directory, and links to it only after the program has been shown to work. Runs can
 * therefore race or be killed without anyone using a partial download. A conda environment cannot be moved, hence the
 * link.
 * @type {CondaForge['download']}
 */
async function download(wanted, reason) {
  if (process.env.SANDBOX_NO_DOWNLOAD === '1') return { failure: 'SANDBOX_NO_DOWNLOAD forbids fetching it.' };
  const installer = await findInstaller();
  if (!installer) return { failure: 'It would be fetched for you if micromamba, mamba or conda were installed.' };
  console.error(`sandbox: ${reason} Fetching it from conda-forge with ${installer}, once, into ${cacheDir()}`);
  const link = join(cacheDir(), wanted.folder);
  const prefix = `${link}-${Date.now()}-${process.pid}`;
  const args = ['create', '--yes', '--quiet', '--prefix', prefix, '--override-channels', '-c', 'conda-forge'];
  let failure = `${installer} could not fetch it.`;
  try {
    mkdirSync(cacheDir(), { recursive: true, mode: 0o700 });
    // Stdin and stdout belong to the user's command, so the installer prints to stderr.
    const isInstalled = await succeeds(installer, [...args, wanted.spec], ['ignore', 2, 2]);
    if (isInstalled && (await succeeds(join(prefix, wanted.binary), ['--version'], 'ignore'))) {
      // Removes a dangling link to a download that has been deleted.
      if (!findDownloaded(wanted)) rmSync(link, { recursive: true, force: true });
      symlinkSync(prefix, link, 'junction');
      return { path: realpathSync(join(link, wanted.binary)) };
    }
  } catch (error) {
    failure = `It could not be saved: ${/** @type {Error} */ (error).message}.`;
  }
  if (existsSync(prefix)) rmSync(prefix, { recursive: true, force: true });
  const fromAnotherRun = findDownloaded(wanted);
  return fromAnotherRun ? { path: fromAnotherRun } : { failure };
}

module.exports = { download, findDownloaded };
