/** Checks at startup that output files can be saved in the directory given to `sandbox mcp --files`. */
import { randomUUID } from 'node:crypto';
import { access, constants, mkdir } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { findReservedPaths } from '../changes/reserved-paths.ts';
import { describeCause, SandboxError } from '../errors.ts';
import { resolveRealPath } from '../paths.ts';
import type { RuntimeServices } from '../runtime/services.ts';

/** Creates the directory if it does not exist. */
export async function ensureFilesDir(host: RuntimeServices, folder: string): Promise<void> {
  try {
    const reserved = await findReservedPaths(host);
    if (reserved.has(join(await resolveRealPath(resolve(folder)), randomUUID(), 'file')))
      throw new Error('it lies in a state, skills or policy path');
    await mkdir(folder, { recursive: true });
    await access(folder, constants.W_OK | constants.X_OK);
  } catch (error) {
    throw new SandboxError(
      'INVALID_INPUT',
      `Nothing could be saved in ${folder}: ${describeCause(error)}.`,
      'Give --files a folder of its own.',
    );
  }
}
