import { join } from 'node:path';

/** @param {string} name */
export const skillFile = (name) => join(import.meta.dirname, '../skills', name);

/**
 * A runner in this folder. It is loaded only when it starts, so that a peer that is not installed fails alone.
 * @param {string} name
 * @param {string} file
 * @param {unknown[]} args
 * @returns {import('../race.js').Contender}
 */
export const contender = (name, file, ...args) => ({
  name,
  start: async () => (await import(`./${file}`)).start(...args),
});
