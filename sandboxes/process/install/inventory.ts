/** Lists what the sandbox has, so that the host infers no package that is already there. */
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { parseJson } from '../../../src/json.ts';
import type { TaskResult } from '../../../src/packages/protocol.ts';
import { LOADED_DIR, tryRun } from './steps.ts';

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

export function takeInventory(): TaskResult<'inventory'> {
  const searchPath = tryRun('python3', ['-c', 'import json, sys; print(json.dumps(sys.path))']) ?? '[]';
  const entries = (parseJson(searchPath) as string[]).flatMap(listEntries);
  const pick = (pattern: RegExp) => entries.flatMap((entry) => pattern.exec(entry)?.[1] ?? []);
  const nodeDirs = ['/node_modules', `${LOADED_DIR}/node_modules`, ...splitPath(process.env.NODE_PATH)];
  return {
    pip: pick(/^([^-]+)(?:-.*)?\.(?:dist|egg)-info$/),
    npm: nodeDirs.flatMap(listNpmPackages),
    modules: pick(/^(\w+)(?:\.py|\..*so)?$/),
    programs: [...new Set(splitPath(process.env.PATH).flatMap(listEntries))],
  };
}
