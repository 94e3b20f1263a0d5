/** Finds installed npm packages as Node does, and tells whether they are the versions that were asked for. */
import { existsSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import satisfies from 'semver/functions/satisfies.js';
import validRange from 'semver/ranges/valid.js';
import { PACKAGES_DIR } from '../../../src/backends/process/layout.ts';
import { parseJson } from '../../../src/json.ts';
import { isPackageName, isRegistrySpec, splitNameAndSpec } from '../../../src/packages/declarations/npm-specs.ts';
import type { MissingPackage } from './plan.ts';
import { isInSkill, listAncestors, readAs } from './system.ts';

export type Ranges = Record<string, string>;

export interface PackageJson {
  name?: string;
  version?: string;
  bin?: string | Record<string, string>;
  scripts?: Record<string, string>;
  dependencies?: Ranges;
  devDependencies?: Ranges;
  optionalDependencies?: Ranges;
}

export type InstalledPackage = PackageJson & { dir: string };

export const readPackageJson = (dir: string): PackageJson => readAs(join(dir, 'package.json'), parseJson);

/** The search upwards ends at `/node_modules`, which leads to the prepared packages. An image may set `NODE_PATH`. */
export function findPackage(name: string, from: string): InstalledPackage | undefined {
  if (!isPackageName(name)) return undefined;
  const dir = listAncestors(from)
    .map((ancestor) => join(ancestor, 'node_modules'))
    .concat(process.env.NODE_PATH?.split(':') ?? [])
    .map((modules) => join(modules, name))
    .find((path) => existsSync(join(path, 'package.json')));
  return dir ? { ...readPackageJson(dir), dir: realpathSync(dir) } : undefined;
}

/** Only the registry knows what a tag means, so a tag other than `latest` must be the one that was prepared. */
function isWantedVersion(name: string, spec: string, version: string): boolean {
  const range = spec.startsWith('npm:') ? splitNameAndSpec(spec.slice('npm:'.length))[1] : spec;
  if (validRange(range)) return satisfies(version, range, { includePrerelease: true });
  const prepared = existsSync(`${PACKAGES_DIR}/package.json`) ? readPackageJson(PACKAGES_DIR) : {};
  return range === 'latest' || prepared.dependencies?.[name] === spec;
}

/** `entry` is as `npm install` takes it. */
export function checkPackage(entry: string, from: string): MissingPackage[] {
  const [name, spec] = splitNameAndSpec(entry);
  // The skill's own packages are linked into its folder before the call.
  if (isInSkill(from) && !isRegistrySpec(spec) && isInSkill(findPackage(name, from)?.dir ?? '/')) return [];
  if (!isRegistrySpec(`npm:${name}`) || !isRegistrySpec(spec)) return [{ spec: entry, isOutsideRegistry: true }];
  const found = findPackage(name, from)?.version;
  return found && isWantedVersion(name, spec, found) ? [] : [{ spec: entry, found }];
}

/** Returns the package's only program, or the one that has its name, as `npx` chooses it. */
export function findPackageProgram({ name = '', bin = {}, dir }: InstalledPackage): string | undefined {
  const programs = typeof bin === 'string' ? [bin] : [...new Set(Object.values(bin))];
  const path = programs.length === 1 ? programs[0] : Object(bin)[name.replace(/.*\//, '')];
  return path && join(dir, path);
}
