import { createSandbox, dataOf } from '../product.js';

/**
 * @param {string} skill
 * @param {import('../../src/index.ts').SandboxOptions} setup
 * @param {number} [earlierCalls] Made back to back, so that V8 has optimized the host's code.
 * @returns {Promise<import('../race.js').Runner>}
 */
export async function start(skill, setup, earlierCalls = 0) {
  const sandbox = await createSandbox(setup);
  for (let a = 0; a < earlierCalls; a++) dataOf(await sandbox.exec(skill, { input: { a, b: 2 } }));
  return { add: async (input) => dataOf(await sandbox.exec(skill, { input })), stop: sandbox.close };
}
