import { dataOf } from '../product.js';
import { startServer } from '../serve/server.js';

/** @returns {Promise<import('../race.js').Runner>} */
export async function start() {
  const { call, stop } = await startServer();
  return { add: async (input) => dataOf(await call('add', input)), stop };
}
