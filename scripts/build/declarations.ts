import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

/** Writes the types of the public API. Checking them is `npm run typecheck`'s job. */
export async function emitDeclarations(outDir: string): Promise<void> {
  const tsc = ['node_modules/typescript/bin/tsc', '--project', 'tsconfig.types.json', '--outDir', outDir];
  await promisify(execFile)(process.execPath, tsc);
}
