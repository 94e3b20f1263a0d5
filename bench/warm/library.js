import { createSandbox, dataOf } from '../product.js';

/**
 * @param {string} skill
 * @param {import('../../src/index.ts').SandboxOptions} setup
 * @returns {Promise<import('../race.js').Runner>}
 */
export async function start(skill, setup) {
  const sandbox = await createSandbox(setup);
  return { add: async (input) => dataOf(await sandbox.exec(skill, { input })), stop: sandbox.close };
}
