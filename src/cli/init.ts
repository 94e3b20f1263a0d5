/** `sandbox init`. */
import { cpSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { describeCause, SandboxError } from '../errors.ts';
import { PACKAGE_ROOT } from '../paths.ts';
import { formatColumns } from './terminal.ts';

const TEMPLATE_DIR = join(PACKAGE_ROOT, 'policies/starter');
const TEMPLATE_FILES = ['policy.yaml', 'skills/hello'];

/** Overwrites nothing. */
export function initCommand(folder: string): number {
  const rows = TEMPLATE_FILES.map((part): [string, string] => {
    const destination = join(folder, part);
    if (existsSync(destination)) return ['Kept', `${destination}, which is there already`];
    try {
      cpSync(join(TEMPLATE_DIR, part), destination, { recursive: true, force: false });
    } catch (error) {
      throw new SandboxError(
        'INVALID_INPUT',
        `${destination} cannot be written: ${describeCause(error)}.`,
        'Name a folder that you can write to.',
      );
    }
    return ['Wrote', destination];
  });
  const next = `sandbox exec skills/hello --policy policy.yaml --input '{"name": "world"}'`;
  process.stdout.write(`${formatColumns(rows)}\n${folder === '.' ? 'Try' : 'In that folder, try'}: ${next}\n`);
  return 0;
}
