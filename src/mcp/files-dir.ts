/** Checks at startup that output files can be saved in the directory given to `sandbox mcp --files`. */
import { randomUUID } from 'node:crypto';
import { access, constants, mkdir } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { findReservedPaths } from '../changes/reserved-paths.ts';
import { describeCause, invalidInput } from '../errors.ts';
import { resolveRealPath } from '../paths.ts';
import type { RuntimeServices } from '../runtime/services.ts';

/** Creates the directory if it does not exist. */
export async function ensureFilesDir(services: RuntimeServices, folder: string): Promise<void> {
  try {
    const reserved = await findReservedPaths(services);
    if (reserved.has(join(await resolveRealPath(resolve(folder)), randomUUID(), 'file')))
      throw new Error('it is reserved for state, skills or policies');
    await mkdir(folder, { recursive: true });
    await access(folder, constants.W_OK | constants.X_OK);
  } catch (error) {
    throw invalidInput(`Nothing could be saved in ${folder}: ${describeCause(error)}.`, 'Choose another --files.');
  }
}
