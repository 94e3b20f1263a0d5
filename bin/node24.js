/** Finds or downloads Node 24. Like all of `bin/`, this must run on Node 20, with no dependencies and no build. */
const { spawnSync } = require('node:child_process');
const { download, findDownloaded } = require('./conda-forge.js');

const NODE_24 = { spec: 'nodejs=24', folder: 'node24', binary: process.platform === 'win32' ? 'node.exe' : 'bin/node' };
const INSTALL_HINT =
  'Install it from https://nodejs.org/en/download, or set SANDBOX_NODE to the path of a Node 24 binary.';

/** @param {string} version */
const isSupportedVersion = (version) => Number(/^v?(\d+)\./.exec(version)?.[1]) >= 24;

/** @param {string} command */
const readVersion = (command) => spawnSync(command, ['--version'], { encoding: 'utf8' }).stdout?.trim() ?? '';

/**
 * Returns the path of a Node 24 binary, downloading one if needed. Throws an error for the user if that fails.
 * @param {string} reason A sentence that says why this Node will not do.
 */
async function findNode24(reason) {
  const { SANDBOX_NODE } = process.env;
  if (SANDBOX_NODE) {
    const version = readVersion(SANDBOX_NODE);
    if (isSupportedVersion(version)) return SANDBOX_NODE;
    throw new Error(`SANDBOX_NODE is ${SANDBOX_NODE}, which ${version ? `is ${version}` : 'does not run'}. ${reason}`);
  }
  const downloaded = findDownloaded(NODE_24);
  if (downloaded) return downloaded;
  const result = await download(NODE_24, reason);
  if ('failure' in result) throw new Error(`${reason} ${result.failure} ${INSTALL_HINT}`);
  return result.path;
}

/** @param {string} node */
const isDownloaded = (node) => node === findDownloaded(NODE_24);

module.exports = { isDownloaded, isRecent: isSupportedVersion, findNode24 };
