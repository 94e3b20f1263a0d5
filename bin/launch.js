/** Makes sure that the command runs on Node 24, with the native packages installed. */

const { dirname } = require('node:path');
const { ensureAddon } = require('./addon.js');
const { exitWithLauncher, reexec } = require('./reexec.js');
const { findNode24, isRecent } = require('./node24.js');

/** Returns only on Node 24 or later. On an older Node, it restarts the command on Node 24 and exits when that exits. */
async function continueOnNode24() {
  if (isRecent(process.versions.node)) return exitWithLauncher();
  try {
    await reexec(await findNode24(), process.argv.slice(1));
  } catch (error) {
    console.error(`sandbox: ${/** @type {Error} */ (error).message}`);
    process.exit(2);
  }
}

async function prepareHost() {
  await continueOnNode24();
  ensureAddon(dirname(__dirname));
}

module.exports = { continueOnNode24, prepareHost };
