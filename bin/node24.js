/** Finds or fetches a Node 24. Like all of `bin/`, this has to run on Node 20, with no dependency and no build. */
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

/** The path of a Node 24 other than the running one. Throws a message for the user if there is none to be had. */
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
 * Each run downloads into a folder of its own, and `link` is made only once that Node has been seen to work. So runs
 * may race or be killed, and nobody uses half a download. It is a link because a conda environment cannot be moved.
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
  // Standard input and output belong to the command that is waiting for this.
  const { status } = spawnSync(installer, [...args, 'nodejs=24'], { stdio: ['ignore', 2, 2] });
  try {
    if (status !== 0 || !isSupportedVersion(readVersion(join(folder, BINARY)))) {
      throw new Error(`${installer} could not fetch Node 24. ${INSTALL_HINT}`);
    }
    // A link may be left from a download that has since been deleted.
    if (!existsSync(join(link, BINARY))) rmSync(link, { recursive: true, force: true });
    symlinkSync(folder, link, 'junction');
  } catch (error) {
    rmSync(folder, { recursive: true, force: true });
    const anotherRunWon = existsSync(join(link, BINARY));
    if (!anotherRunWon) throw error;
  }
}

module.exports = { isRecent: isSupportedVersion, findNode24 };
