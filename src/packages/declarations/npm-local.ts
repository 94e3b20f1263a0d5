/** Finds the npm packages that a skill carries itself, and that its package.json names as `file:PATH`. */
import { posix } from 'node:path';
import { isMap } from '../../skill/manifest-parser.ts';
import { isPackageName } from './npm-specs.ts';
import type { DeclarationReader, Table } from './reader.ts';

export interface LocalPackages {
  /** Each package's folder in the skill, by the package's name. */
  dirs: Map<string, string>;
  /** What the project and those packages depend on besides. For a name that several list, the first one wins. */
  dependencies: Table;
}

const MAX_LOCAL_PACKAGES = 20;

/** `path` is that of the project's package.json, and `dependencies` is that section of it. */
export function findLocalPackages(reader: DeclarationReader, path: string, dependencies: unknown): LocalPackages {
  const dirs = new Map<string, string>();
  const others = new Map<string, unknown>();
  const sections = new Map([[path, dependencies]]);
  // Iterating over a map also visits the entries that are added meanwhile.
  for (const [manifest, section] of sections) {
    for (const [name, spec] of Object.entries(isMap(section) ? section : {})) {
      if (dirs.has(name) || others.has(name)) continue;
      const relative = typeof spec === 'string' ? /^(?:file:|link:|(?=\.\.?\/))([^/].*)/.exec(spec)?.[1] : undefined;
      const target = relative && posix.join(posix.dirname(manifest), relative, 'package.json');
      if (target && isPackageName(name) && reader.files.has(target) && dirs.size < MAX_LOCAL_PACKAGES) {
        dirs.set(name, posix.dirname(target));
        sections.set(target, reader.readJson(target, 'package.json')?.dependencies);
      } else others.set(name, spec);
    }
  }
  return { dirs, dependencies: Object.fromEntries(others) };
}
