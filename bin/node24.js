/** Finds or downloads Node 24. Like all of `bin/`, this must run on Node 20, with no dependencies and no build. */
const { spawnSync } = require('node:child_process');
const { existsSync, mkdirSync, realpathSync, rmSync, symlinkSync } = require('node:fs');
const { join } = require('node:path');
const { cacheDir } = require('./cache.js');

const INSTALLERS = ['micromamba', 'mamba', 'conda'];
const BINARY = process.platform === 'win32' ? 'node.exe' : 'bin/node';
const VERSION_MESSAGE = `Node 24 or later is needed, and this is Node ${process.versions.node}.`;
const INSTALL_HINT =
  'Install it from https://nodejs.org/en/download, or set SANDBOX_NODE to the path of a Node 24 binary.';

/** @param {string} version */
const isSupportedVersion = (version) => Number(/^v?(\d+)\./.exec(version)?.[1]) >= 24;

/** @param {string} command */
const readVersion = (command) => spawnSync(command, ['--version'], { encoding: 'utf8' }).stdout?.trim() ?? '';

/** Returns the path of a Node 24 binary, downloading one if needed. Throws an error for the user if that fails. */
function findNode24() {
  const { SANDBOX_NODE, SANDBOX_NO_DOWNLOAD } = process.env;
  if (SANDBOX_NODE) {
    const version = readVersion(SANDBOX_NODE);
    if (isSupportedVersion(version)) return SANDBOX_NODE;
    throw new Error(
      `SANDBOX_NODE is ${SANDBOX_NODE}, which ${version ? `is ${version}` : 'does not run'}. ${VERSION_MESSAGE}`,
    );
  }
  const link = join(cacheDir(), 'node24');
  if (!existsSync(join(link, BINARY))) {
    if (SANDBOX_NO_DOWNLOAD === '1')
      throw new Error(`${VERSION_MESSAGE} SANDBOX_NO_DOWNLOAD forbids fetching it. ${INSTALL_HINT}`);
    download(link);
  }
  return realpathSync(join(link, BINARY));
}

/**
 * Each run downloads into its own directory, and creates `link` only after that Node has been shown to work. Runs can
 * therefore race or be killed without anyone using a partial download. A conda environment cannot be moved, hence the
 * link.
 * @param {string} link
 */
function download(link) {
  const installer = INSTALLERS.find(readVersion);
  if (!installer)
    throw new Error(`${VERSION_MESSAGE} ${INSTALL_HINT} With micromamba, mamba or conda it is fetched for you.`);
  console.error(`sandbox: ${VERSION_MESSAGE} Fetching it from conda-forge with ${installer}, once, into ${cacheDir()}`);
  mkdirSync(cacheDir(), { recursive: true, mode: 0o700 });
  const folder = `${link}-${Date.now()}-${process.pid}`;
  const args = ['create', '--yes', '--quiet', '--prefix', folder, '--override-channels', '-c', 'conda-forge'];
  // Stdin and stdout belong to the user's command, so the installer prints to stderr.
  const { status } = spawnSync(installer, [...args, 'nodejs=24'], { stdio: ['ignore', 2, 2] });
  try {
    if (status !== 0 || !isSupportedVersion(readVersion(join(folder, BINARY)))) {
      throw new Error(`${installer} could not fetch Node 24. ${INSTALL_HINT}`);
    }
    // Removes a dangling link to a download that has been deleted.
    if (!existsSync(join(link, BINARY))) rmSync(link, { recursive: true, force: true });
    symlinkSync(folder, link, 'junction');
  } catch (error) {
    rmSync(folder, { recursive: true, force: true });
    const anotherRunWon = existsSync(join(link, BINARY));
    if (!anotherRunWon) throw error;
  }
}

module.exports = { isRecent: isSupportedVersion, findNode24 };
