/** Makes sure that the command runs on a Node that can load the native packages, and that they are installed. */

const { spawnSync } = require('node:child_process');
const { dirname } = require('node:path');
const { ensureAddon } = require('./addon.js');
const { locateAddon } = require('./isolated-vm.js');
const { exitWithLauncher, reexec } = require('./reexec.js');
const { findNode24, isDownloaded, isRecent } = require('./node24.js');

/**
 * @typedef {object} Options
 * @property {boolean} [fromSnapshot] Not for a program whose children inherit Node's flags, as the test runner's do.
 */

/**
 * @param {string} node
 * @param {Options} options
 */
function restartOn(node, { fromSnapshot }) {
  const flags = fromSnapshot && isDownloaded(node) ? require('./snapshot.js').snapshotFlags(node) : [];
  return reexec(node, [...flags, ...process.argv.slice(1)]);
}

/**
 * Returns only on Node 24 or later. On an older Node, it restarts the command on Node 24 and exits when that exits.
 * @param {Options} options
 */
async function continueOnNode24(options = {}) {
  if (isRecent(process.versions.node)) return exitWithLauncher();
  try {
    const node = await findNode24(`Node 24 or later is needed, and this is Node ${process.versions.node}.`);
    await restartOn(node, options);
  } catch (error) {
    console.error(`sandbox: ${/** @type {Error} */ (error).message}`);
    process.exit(2);
  }
}

/**
 * isolated-vm has no binary for some newer Nodes, such as 25. If there is no other Node to restart on, the command
 * goes on: only the isolate needs the binary, and it reports the cause.
 * @param {Options} options
 */
async function continueWithAddon(options) {
  const location = locateAddon();
  if (location.state !== 'no-binary' || !location.worksOnNode24) return;
  const node = await findNode24(`isolated-vm has no binary for Node ${process.versions.node}.`).catch(() => undefined);
  const abi = node && spawnSync(node, ['--print', 'process.versions.modules'], { encoding: 'utf8' }).stdout?.trim();
  if (node && abi && locateAddon(abi).state === 'found') await restartOn(node, options);
}

/** @param {Options} options */
async function prepareHost(options = {}) {
  await continueOnNode24(options);
  ensureAddon(dirname(__dirname));
  await continueWithAddon(options);
}

module.exports = { continueOnNode24, prepareHost };
