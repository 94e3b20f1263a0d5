/** Implements `sandbox init`, which copies a starter policy and skill without overwriting existing files. */
import { cpSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { describeCause, invalidInput } from '../errors.ts';
import { PACKAGE_ROOT } from '../paths.ts';
import { formatColumns } from './terminal.ts';

const TEMPLATE_DIR = join(PACKAGE_ROOT, 'policies/starter');
const TEMPLATE_FILES = ['policy.yaml', 'skills/hello'];

export function initCommand(dir: string): number {
  const rows = TEMPLATE_FILES.map((part): [string, string] => {
    const destination = join(dir, part);
    if (existsSync(destination)) return ['Kept', `${destination}, which already exists`];
    try {
      cpSync(join(TEMPLATE_DIR, part), destination, { recursive: true, force: false });
    } catch (error) {
      throw invalidInput(`${destination} cannot be written: ${describeCause(error)}.`, 'Name a writable directory.');
    }
    return ['Wrote', destination];
  });
  const next = `sandbox exec skills/hello --policy policy.yaml --input '{"name": "world"}'`;
  process.stdout.write(`${formatColumns(rows)}\n${dir === '.' ? 'Try' : 'In that folder, try'}: ${next}\n`);
  return 0;
}
