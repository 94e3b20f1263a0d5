/** The built library, which is what users run, with the types of its source. */
import { join } from 'node:path';

export const SANDBOX = join(import.meta.dirname, '../bin/sandbox.js');

/** @type {typeof import('../src/index.ts')} */
export const { createSandbox } = await import(new URL('../dist/index.js', import.meta.url).href);

/** @param {Pick<import('../src/index.ts').Envelope, 'data' | 'error'>} envelope */
export function dataOf({ data, error }) {
  if (error) throw new Error(`${error.code}: ${error.message}`);
  return data;
}
