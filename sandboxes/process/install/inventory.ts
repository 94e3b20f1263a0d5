/** Lists what the sandbox has, or what an install has added, so that the host asks for no package that is already there. */
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Inventory } from '../../../src/packages/protocol.ts';
import { describePython, listDistributions } from '../managers/python-environment.ts';
import { hasProgram, OUTPUT_DIR } from './steps.ts';

function listEntries(dir: string): string[] {
  try {
    return readdirSync(dir);
  } catch {
    return [];
  }
}

const splitPath = (variable = '') => variable.split(':').filter(Boolean);

function listNpmPackages(dir: string): string[] {
  return listEntries(dir)
    .flatMap((name) => (name.startsWith('@') ? listEntries(join(dir, name)).map((each) => `${name}/${each}`) : name))
    .filter((name) => existsSync(join(dir, name, 'package.json')));
}

function takeInventory(searchPath: string[], nodeDirs: string[], binDirs: string[]): Inventory {
  return {
    pip: [...listDistributions({ searchPath }).keys()],
    npm: nodeDirs.flatMap(listNpmPackages),
    modules: searchPath.flatMap(listEntries).flatMap((entry) => /^(\w+)(?:\.py|\..*so)?$/.exec(entry)?.[1] ?? []),
    programs: [...new Set(binDirs.flatMap(listEntries))],
  };
}

export function listPreinstalled(): Inventory {
  const searchPath = hasProgram('python3') ? describePython('python3').searchPath : [];
  return takeInventory(searchPath, ['/node_modules', ...splitPath(process.env.NODE_PATH)], splitPath(process.env.PATH));
}

export function listInstalled(): Inventory {
  const [python, node] = [`${OUTPUT_DIR}/python`, `${OUTPUT_DIR}/node_modules`];
  return takeInventory([`${python}/site`], [node], [`${python}/bin`, `${node}/.bin`]);
}
