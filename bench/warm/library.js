import { createSandbox, dataOf } from '../product.js';

/**
 * @param {string} skill
 * @returns {Promise<import('../race.js').Runner>}
 */
export async function start(skill) {
  const sandbox = await createSandbox({ policy: 'strict' });
  return { add: async (input) => dataOf(await sandbox.exec(skill, { input })), stop: sandbox.close };
}
