import { fileURLToPath } from 'node:url';
import { ensureAddon } from './addon.js';
import { endWithLauncher, handOver } from './hand-over.js';
import { findNode24, isRecent } from './node24.js';

/** Returns only on Node 24 or later. An older Node starts the same command again on one, and ends as that ends. */
export async function continueOnNode24() {
  if (isRecent(process.versions.node)) return endWithLauncher();
  try {
    await handOver(findNode24(), process.argv.slice(1));
  } catch (error) {
    console.error(`sandbox: ${/** @type {Error} */ (error).message}`);
    process.exit(2);
  }
}

/** Everything that has to hold before a skill can run. */
export async function prepareHost() {
  await continueOnNode24();
  ensureAddon(fileURLToPath(new URL('..', import.meta.url)));
}
