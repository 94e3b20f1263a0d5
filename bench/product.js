/** The built library, which is what users run, with the types of its source. */
import { mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

// A benchmark's calls have no place in the user's own history.
const state = mkdtempDisposableSync(join(tmpdir(), 'sandbox-bench-'));
process.env.SANDBOX_STATE = state.path;
process.on('exit', () => state.remove());

export const SANDBOX = join(import.meta.dirname, '../bin/sandbox.js');

/** @type {typeof import('../src/index.ts')} */
export const { createSandbox } = await import(new URL('../dist/index.js', import.meta.url).href);

/** @param {Pick<import('../src/index.ts').Envelope, 'data' | 'error'>} envelope */
export function dataOf({ data, error }) {
  if (error) throw new Error(`${error.code}: ${error.message}`);
  return data;
}
