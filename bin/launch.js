/** Makes sure that the command runs on a Node that can load the native packages, and that they are installed. */

const { spawnSync } = require('node:child_process');
const { dirname } = require('node:path');
const { ensureAddon } = require('./addon.js');
const { locateAddon } = require('./isolated-vm.js');
const { exitWithLauncher, reexec } = require('./reexec.js');
const { findNode24, isRecent } = require('./node24.js');

/** Returns only on Node 24 or later. On an older Node, it restarts the command on Node 24 and exits when that exits. */
async function continueOnNode24() {
  if (isRecent(process.versions.node)) return exitWithLauncher();
  try {
    await reexec(
      await findNode24(`Node 24 or later is needed, and this is Node ${process.versions.node}.`),
      process.argv.slice(1),
    );
  } catch (error) {
    console.error(`sandbox: ${/** @type {Error} */ (error).message}`);
    process.exit(2);
  }
}

/**
 * isolated-vm has no binary for some newer Nodes, such as 25. If there is no other Node to restart on, the command
 * goes on: only the isolate needs the binary, and it reports the cause.
 */
async function continueWithAddon() {
  const location = locateAddon();
  if (location.state !== 'no-binary' || !location.worksOnNode24) return;
  const node = await findNode24(`isolated-vm has no binary for Node ${process.versions.node}.`).catch(() => undefined);
  const abi = node && spawnSync(node, ['--print', 'process.versions.modules'], { encoding: 'utf8' }).stdout?.trim();
  if (node && abi && locateAddon(abi).state === 'found') await reexec(node, process.argv.slice(1));
}

async function prepareHost() {
  await continueOnNode24();
  ensureAddon(dirname(__dirname));
  await continueWithAddon();
}

module.exports = { continueOnNode24, prepareHost };
