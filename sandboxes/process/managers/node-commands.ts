/** Answers the commands of npm and bun that install packages or run a package's program. */
import * as fs from 'node:fs';
import { join, resolve } from 'node:path';
import { PACKAGES_DIR } from '../../../src/backends/process/layout.ts';
import { parseJson } from '../../../src/json.ts';
import { splitNameAndSpec } from '../../../src/packages/declarations/npm-specs.ts';
import type { ManagerCommand } from '../../../src/packages/manager-command.ts';
import { SKILL_DIR } from '../../../src/sandbox-paths.ts';
import { BIN_DIR, BUN_BIN_DIR, joinPaths, TEMPORARY_MARKER } from './environment.ts';
import { linkPrepared } from './link-prepared.ts';
import { checkPackage, findPackage, findPackageProgram, type Ranges, readPackageJson } from './node-packages.ts';
import { type Plan, tellPrepared } from './plan.ts';
import { HAS_NETWORK } from './real-manager.ts';
import {
  exec,
  fail,
  findOnPath,
  findUp,
  isFile,
  isInSkill,
  isInside,
  listAncestors,
  readAs,
  readText,
  tell,
} from './system.ts';

interface LockFile {
  packages?: Record<string, { version?: string; dev?: boolean; optional?: boolean }>;
}

const REAL_ONLY: Plan = { missing: [], realManager: 'required', carryOut() {} };

const toEntries = (ranges: Ranges = {}) => Object.entries(ranges).map(([name, range]) => `${name}@${range}`);
const hasPackageJson = (dir: string) => isFile(join(dir, 'package.json'));
const hasTemporaryModules = (dir: string) => fs.existsSync(join(dir, 'node_modules', TEMPORARY_MARKER));

/** Whether the project, or the monorepo that it is part of, has packages that a real manager installed. */
const hasOwnModules = (dir: string) =>
  listAncestors(dir).some(
    (each) => hasPackageJson(each) && fs.existsSync(join(each, 'node_modules')) && !hasTemporaryModules(each),
  );

function findProjectDir({ project, packages }: ManagerCommand): string {
  if (project) return resolve(project);
  // A skill's instructions assume that they are followed in its folder.
  const meansSkill = packages.length === 0 && hasPackageJson(SKILL_DIR);
  return findUp('.', 'package.json') ?? (meansSkill ? SKILL_DIR : resolve());
}

/** Where the working directory has no project, `npm run NAME` can only mean the skill's script. */
export function runSkillScriptIfNoProject([subcommand, script = '', ...rest]: string[]): void {
  if (subcommand !== 'run' || findUp('.', 'package.json') || rest.some((arg) => arg.startsWith('--prefix'))) return;
  if (hasPackageJson(SKILL_DIR) && Object.hasOwn(readPackageJson(SKILL_DIR).scripts ?? {}, script))
    process.chdir(SKILL_DIR);
}

/** The real manager would write through the links, and its own `node_modules` is output. */
export function removeTemporaryModules(command: ManagerCommand): void {
  const dir = findProjectDir(command);
  if (command.usesProject && hasTemporaryModules(dir)) fs.rmSync(join(dir, 'node_modules'), { recursive: true });
}

function saveDependencies(dir: string, { packages, options }: ManagerCommand): void {
  if (packages.length === 0 || options.has('no-save') || !hasPackageJson(dir)) return;
  const [path, manifest] = [join(dir, 'package.json'), readPackageJson(dir)];
  const sections = ['dependencies', 'devDependencies', 'optionalDependencies'] as const;
  const isDev = ['save-dev', 'dev', 'd'].some((name) => options.has(name));
  const chosen = isDev ? sections[1] : options.has('save-optional') ? sections[2] : undefined;
  for (const [name, spec] of packages.map(splitNameAndSpec)) {
    const section = chosen ?? sections.find((key) => manifest[key]?.[name] !== undefined) ?? sections[0];
    for (const key of sections) delete manifest[key]?.[name];
    const version = `${options.has('save-exact') ? '' : '^'}${findPackage(name, dir)?.version}`;
    manifest[section] = { ...manifest[section], [name]: /^(npm:|[~<>])/.test(spec) ? spec : version };
  }
  const indent = /^[ \t]+(?=")/m.exec(readText(path))?.[0] ?? 2;
  fs.writeFileSync(path, `${JSON.stringify(manifest, null, indent)}\n`);
}

function listLockedPackages(dir: string, hasDev: boolean): string[] {
  const path = join(dir, 'package-lock.json');
  const { packages = {} } = isFile(path) ? readAs<LockFile>(path, parseJson) : {};
  return Object.entries(packages).flatMap(([key, { version, dev, optional }]) => {
    const name = /^node_modules\/((?:@[^/]+\/)?[^/]+)$/.exec(key)?.[1];
    return name && version && !optional && (hasDev || !dev) ? `${name}@${version}` : [];
  });
}

/**
 * The user's `node_modules` is used as it is. The real manager runs only to add what is missing, and never as `npm ci`,
 * which deletes the folder before it finds out whether it can reach the registry.
 */
function planWithOwnModules(command: ManagerCommand, dir: string, listed: string[]): Plan {
  const { packages, options, subcommand } = command;
  const findInstalled = (entry: string) => findPackage(splitNameAndSpec(entry)[0], dir);
  const isPrepared = (entry: string) => isInside(PACKAGES_DIR, findInstalled(entry)?.dir ?? '/');
  const check = (entry: string) => checkPackage(entry, dir);
  // A link or a repository has no version to compare.
  const stale = listed.filter((entry) =>
    check(entry).some(({ isOutsideRegistry }) => !isOutsideRegistry || !findInstalled(entry)),
  );
  const missing = [...packages, ...stale].flatMap(check);
  const isComplete = missing.length === 0 && ![...packages, ...listed].some(isPrepared);
  const carryOut = () => {
    if (!options.has('dry-run')) saveDependencies(dir, command);
    if (isComplete) tellPrepared(command);
    else
      tell(
        "the prepared packages are used for this call only. The project's node_modules and lock file are left as they are.",
      );
  };
  const mayRunReal = HAS_NETWORK || missing.some(({ isOutsideRegistry }) => isOutsideRegistry);
  if (mayRunReal && !/^(ci|clean-install)$/.test(subcommand))
    return { missing, realManager: isComplete ? undefined : 'preferred', carryOut };
  // Node would find the project's version before a prepared one, so preparing the package would not help.
  const other = missing.find(({ spec, found }) => found && !isPrepared(spec));
  if (other)
    fail(
      `the project's node_modules has version ${other.found} instead of ${other.spec}, and is left as it is. Install that outside the sandbox.`,
    );
  return { missing, realManager: 'never', carryOut };
}

function planInstall(command: ManagerCommand): Plan {
  const { packages, options } = command;
  const check = (entries: string[], from: string) => entries.flatMap((entry) => checkPackage(entry, from));
  if (!command.usesProject) {
    const missing = check(packages, '/').filter(({ spec }) => !findGlobalProgram(spec));
    return packages.length > 0 ? { missing, carryOut: () => tellPrepared(command) } : REAL_ONLY;
  }
  const dir = findProjectDir(command);
  if (packages.length === 0 && !hasPackageJson(dir)) return REAL_ONLY;
  const { dependencies, devDependencies } = hasPackageJson(dir) ? readPackageJson(dir) : {};
  const hasDev = !options.has('production') && !options.get('omit')?.includes('dev');
  const named = new Set(packages.map((entry) => splitNameAndSpec(entry)[0]));
  const withoutNamed = (entries: string[]) => entries.filter((entry) => !named.has(splitNameAndSpec(entry)[0]));
  const development = hasDev ? toEntries(devDependencies) : [];

  if (isInSkill(dir)) {
    const carryOut = () => {
      const absent = check(development, dir).map(({ spec }) => spec);
      if (absent.length > 0) tell(`the skill's devDependencies are left out: ${absent.join(', ')}.`);
      else tellPrepared(command);
    };
    return { missing: check([...packages, ...withoutNamed(toEntries(dependencies))], dir), carryOut };
  }

  const listed = withoutNamed([...toEntries(dependencies), ...development, ...listLockedPackages(dir, hasDev)]);
  const wanted = [...packages, ...listed];
  if (hasOwnModules(dir) && !options.has('package-lock-only')) return planWithOwnModules(command, dir, listed);
  const missing = check(wanted, dir);
  const isPrepared = (entry: string) =>
    isInside(PACKAGES_DIR, findPackage(splitNameAndSpec(entry)[0], dir)?.dir ?? '/');
  if (options.has('package-lock-only') || (missing.length === 0 && !wanted.some(isPrepared))) return REAL_ONLY;
  const carryOut = () => {
    if (options.has('dry-run')) return tellPrepared(command);
    linkPrepared(`${PACKAGES_DIR}/node_modules`, join(dir, 'node_modules'));
    saveDependencies(dir, command);
    tell(
      'the prepared packages are used for this call only. No install script ran, and no node_modules or lock file is saved.',
    );
  };
  // A project that lists nothing yet was most likely made only to hold these packages.
  return { missing, realManager: listed.length > 0 && !hasTemporaryModules(dir) ? 'preferred' : undefined, carryOut };
}

/** Finds a program of an npm package that the system has, such as one that an image installed with `npm install -g`. */
const findGlobalProgram = (name: string) =>
  /^[\w.-]+$/.test(name)
    ? findOnPath(name).find((path) => fs.realpathSync(path).includes('/node_modules/'))
    : undefined;

function planExec({ packages, command, options, project = '.' }: ManagerCommand): Plan {
  const [first, ...args] = command;
  if (!first) return REAL_ONLY;
  const binDirs = listAncestors(project).map((dir) => join(dir, 'node_modules/.bin'));
  const ours = process.env.PATH?.split(':').filter((dir) => dir === BIN_DIR || dir === BUN_BIN_DIR) ?? [];
  const env = { PATH: joinPaths(...ours, ...binDirs.filter(fs.existsSync), process.env.PATH) };
  const run = (program: string) => {
    // `npx bun install` must come back here.
    const argv = /^bunx?$/.test(first)
      ? command
      : options.has('bun')
        ? ['bun', '--bun', program, ...args]
        : [program, ...args];
    exec({ argv, env });
  };
  const missing = packages.flatMap((entry) => checkPackage(entry, project));
  if (options.has('package') || options.has('call')) return { missing, carryOut: () => run(first) };

  // Without a version, the word may be a program's name, as `tsc` is.
  const isBareName = packages[0] === first && !first.includes('/');
  const program = isBareName && (binDirs.map((dir) => join(dir, first)).find(isFile) ?? findGlobalProgram(first));
  if (program) return { missing: [], carryOut: () => run(program) };
  // A bun that the system has is the same program as that of the npm package.
  if (/^bun(@latest)?$/.test(packages[0] ?? '') && findOnPath('bun').length > 0)
    return { missing: [], carryOut: () => run(first) };
  const carryOut = () => {
    const installed = findPackage(first, project);
    run((installed && findPackageProgram(installed)) || fail(`the package ${first} has no single program to run.`));
  };
  return { missing, carryOut };
}

export const planNodeCommand = (command: ManagerCommand): Plan =>
  command.action === 'exec' ? planExec(command) : planInstall(command);
