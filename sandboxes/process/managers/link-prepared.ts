/** Fills a folder that a command installs into with links to the prepared packages. */
import { existsSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { TEMPORARY_MARKER } from './environment.ts';
import { isInSkill } from './system.ts';

/** Imports work without this. It is for paths such as `node_modules/.bin/x`. A folder that exists is left alone. */
export function linkPrepared(prepared: string, dir: string): void {
  if (existsSync(dir) || isInSkill(dir) || !existsSync(prepared)) return;
  mkdirSync(dir, { recursive: true });
  writeFileSync(join(dir, TEMPORARY_MARKER), '');
  writeFileSync(join(dir, '.gitignore'), '*\n');
  for (const name of readdirSync(prepared)) symlinkSync(join(prepared, name), join(dir, name));
}
