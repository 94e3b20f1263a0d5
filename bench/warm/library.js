import { createSandbox, dataOf } from '../product.js';

/**
 * @param {string} skill
 * @param {boolean} history
 * @returns {Promise<import('../race.js').Runner>}
 */
export async function start(skill, history) {
  const sandbox = await createSandbox({ policy: 'strict', history });
  return { add: async (input) => dataOf(await sandbox.exec(skill, { input })), stop: sandbox.close };
}
