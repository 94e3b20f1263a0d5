import { codeOf, hosting } from '../support/catalog.js';

export const SLEEP = 'export default (ms) => new Promise((r) => setTimeout(r, ms, "woke"))';

/** A sandbox with no skills yet. */
export const under = async (policy, more) => (await hosting({}, { policy, ...more })).sandbox;

/** The outcome of a call for each input, one after the other. */
export async function inTurn(sandbox, name, inputs, options) {
  const codes = [];
  for (const input of inputs) codes.push(codeOf(await sandbox.exec(name, { input, ...options })));
  return codes;
}
