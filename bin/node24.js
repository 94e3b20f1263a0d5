/** Finds or fetches a Node 24. Like all of `bin/`, this has to run on Node 20, with no dependency and no build. */
const { spawnSync } = require('node:child_process');
const { existsSync, mkdirSync, realpathSync, rmSync, symlinkSync } = require('node:fs');
const { join } = require('node:path');
const { cacheFolder } = require('./cache.js');

const INSTALLERS = ['micromamba', 'mamba', 'conda'];
const BINARY = process.platform === 'win32' ? 'node.exe' : 'bin/node';
const NEED = `Node 24 or later is needed, and this is Node ${process.versions.node}.`;
const REMEDY = 'Install it from https://nodejs.org/en/download, or set SANDBOX_NODE to the path of a Node 24 binary.';

/** @param {string} version */
const isRecent = (version) => Number(/^v?(\d+)\./.exec(version)?.[1]) >= 24;

/** @param {string} command */
const versionOf = (command) => spawnSync(command, ['--version'], { encoding: 'utf8' }).stdout?.trim() ?? '';

/** The path of a Node 24 other than the running one. Throws a message for the user if there is none to be had. */
function findNode24() {
  const { SANDBOX_NODE, SANDBOX_NO_DOWNLOAD } = process.env;
  if (SANDBOX_NODE) {
    const version = versionOf(SANDBOX_NODE);
    if (isRecent(version)) return SANDBOX_NODE;
    throw new Error(`SANDBOX_NODE is ${SANDBOX_NODE}, which ${version ? `is ${version}` : 'does not run'}. ${NEED}`);
  }
  const link = join(cacheFolder(), 'node24');
  if (!existsSync(join(link, BINARY))) {
    if (SANDBOX_NO_DOWNLOAD === '1') throw new Error(`${NEED} SANDBOX_NO_DOWNLOAD forbids fetching it. ${REMEDY}`);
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
  const installer = INSTALLERS.find(versionOf);
  if (!installer) throw new Error(`${NEED} ${REMEDY} With micromamba, mamba or conda it is fetched for you.`);
  console.error(`sandbox: ${NEED} Fetching it from conda-forge with ${installer}, once, into ${cacheFolder()}`);
  mkdirSync(cacheFolder(), { recursive: true, mode: 0o700 });
  const folder = `${link}-${Date.now()}-${process.pid}`;
  const args = ['create', '--yes', '--quiet', '--prefix', folder, '--override-channels', '-c', 'conda-forge'];
  // Standard input and output belong to the command that is waiting for this.
  const { status } = spawnSync(installer, [...args, 'nodejs=24'], { stdio: ['ignore', 2, 2] });
  try {
    if (status !== 0 || !isRecent(versionOf(join(folder, BINARY)))) {
      throw new Error(`${installer} could not fetch Node 24. ${REMEDY}`);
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

module.exports = { isRecent, findNode24 };
