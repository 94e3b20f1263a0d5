const { dirname } = require('node:path');
const { ensureAddon } = require('./addon.js');
const { exitWithLauncher, reexec } = require('./reexec.js');
const { findNode24, isRecent } = require('./node24.js');

/** Returns only on Node 24 or later. An older Node starts the same command again on one, and ends as that ends. */
async function continueOnNode24() {
  if (isRecent(process.versions.node)) return exitWithLauncher();
  try {
    await reexec(findNode24(), process.argv.slice(1));
  } catch (error) {
    console.error(`sandbox: ${/** @type {Error} */ (error).message}`);
    process.exit(2);
  }
}

/** Everything that has to hold before a skill can run. */
async function prepareHost() {
  await continueOnNode24();
  ensureAddon(dirname(__dirname));
}

module.exports = { continueOnNode24, prepareHost };
