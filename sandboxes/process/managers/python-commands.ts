/** Answers the commands of pip, uv and pipx that install packages, run with packages, or make a virtual environment. */
import { spawnSync } from 'node:child_process';
import { constants, existsSync, lstatSync, readlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { validRange } from '@renovatebot/pep440';
import { PYTHON_PACKAGES_DIR } from '../../../src/backends/process/layout.ts';
import { normalizeName, tryParseRequirement } from '../../../src/packages/declarations/python-syntax.ts';
import type { ManagerCommand } from '../../../src/packages/manager-command.ts';
import { SKILL_DIR, TMP_DIR, WORK_DIR, WORKSPACE_LINK } from '../../../src/sandbox-paths.ts';
import { isUsersVenv, joinPaths, PYTHON_MODULES_DIR } from './environment.ts';
import { linkPrepared } from './link-prepared.ts';
import { type MissingPackage, type Plan, tellPrepared } from './plan.ts';
import {
  describePython,
  findMissingRequirements,
  listDistributions,
  type PythonDescription,
} from './python-environment.ts';
import { isVersionIn } from './python-markers.ts';
import * as declared from './python-project.ts';
import { HAS_NETWORK } from './real-manager.ts';
import { canAccess, exec, fail, findOnPath, findUp, isFile, isInSkill, isInside, readText, tell } from './system.ts';

const VENV_PYTHON = '.venv/bin/python';
/** Takes the writes that would otherwise go to the user's own virtual environment. */
const SCRATCH_VENV = `${TMP_DIR}/.project-venv`;

/** Returns the script that `uv run` is to give to Python. uv runs any other operand as a program. */
function findScript({ action, command: [first = ''], options }: ManagerCommand): string | undefined {
  if (action === 'sync') return options.get('script')?.at(-1);
  if (action !== 'run') return undefined;
  if (first === '-' || options.has('script') || /\.pyw?$/i.test(first)) return first;
  // As a program, such a script would start uv again and again.
  return first.includes('/') && isFile(first) && /^#!.*\buv run\b/.test(readText(first)) ? first : undefined;
}

function findProject(command: ManagerCommand, script: string | undefined): declared.PythonProject | undefined {
  const dir = findUp(command.project ?? dirname(script ?? './.'), 'pyproject.toml');
  if (dir) return declared.readProject(dir);
  if (command.action !== 'sync') return undefined;
  // A skill's instructions assume that they are followed in its folder.
  return isFile(`${SKILL_DIR}/pyproject.toml`) ? declared.readProject(SKILL_DIR) : fail('no pyproject.toml was found.');
}

/** `request` is a path, or a version as uv takes it: `3.12`, `python3.12`, `>=3.10`. */
function findPython(request: string | undefined, usual: string): string | undefined {
  if (!request) return usual;
  if (request.includes('/') || existsSync(join(request, 'pyvenv.cfg')))
    return [join(request, 'bin/python'), request].map((path) => resolve(path)).find(isFile);
  const version = request.replace(/^c?python[@-]?/, '');
  const range = /^\d/.test(version) ? `==${version}.*` : version;
  return isVersionIn(describePython(usual).markers.python_full_version, range)
    ? usual
    : findOnPath(`python${version}`)[0];
}

function planWithoutPython({ python = '' }: ManagerCommand): Plan {
  // The real uv can download another Python.
  if (HAS_NETWORK && findOnPath('uv').length > 1) return { missing: [], realManager: 'required', carryOut() {} };
  return fail(`${/^\d/.test(python) ? 'python' : ''}${python}: command not found`, 127);
}

function createVenv(python: string, dir: string, flags: string[] = []): void {
  const { status } = spawnSync(python, [`${PYTHON_MODULES_DIR}/venv.py`, ...flags, dir], { stdio: 'inherit' });
  if (status !== 0) process.exit(status ?? 1);
}

/** Returns the interpreter of the project's environment. In the skill's folder, only a link can lead to one. */
function syncVenv(python: string, projectDir: string): string {
  const dir = join(projectDir, '.venv');
  if (!canAccess(projectDir, constants.W_OK) && !lstatSync(dir, { throwIfNoEntry: false })) return python;
  if (isUsersVenv(dir) && !existsSync(join(projectDir, VENV_PYTHON))) return python;
  if (!existsSync(join(projectDir, VENV_PYTHON))) createVenv(python, dir);
  return join(projectDir, VENV_PYTHON);
}

/** Returns an environment with the packages of the user's, in which projects can be linked without changing that. */
function extendUsersVenv(python: PythonDescription): PythonDescription {
  createVenv(python.executable, SCRATCH_VENV);
  process.env.PATH = joinPaths(python.binDir, process.env.PATH);
  return describePython(`${SCRATCH_VENV}/bin/python`);
}

/** Returns the interpreter to use for an environment of the user's whose own Python the sandbox lacks. */
function replaceBrokenVenv(venv: string, python: string): string {
  const site = `lib/python${describePython(python).markers.python_version}/site-packages`;
  if (!existsSync(join(venv, site))) {
    tell("the project's .venv is for a version of Python that the sandbox lacks, so its packages are not used.");
    return python;
  }
  createVenv(python, SCRATCH_VENV);
  writeFileSync(
    join(SCRATCH_VENV, site, '_project.pth'),
    `import site; site.addsitedir(${JSON.stringify(join(venv, site))})\n`,
  );
  return `${SCRATCH_VENV}/bin/python`;
}

/** Separates the specs that name a project in the skill's folder, such as `.[cli]`, and puts its requirements in their place. */
function expandSkillProjects(specs: string[]): { specs: string[]; projects: declared.PythonProject[] } {
  const projects: declared.PythonProject[] = [];
  const expanded = specs.flatMap((spec) => {
    const [dir = '', extras = ''] = spec.split(/[[\]]/);
    if (!/^\.|\//.test(dir) || !isInSkill(dir) || !isFile(join(dir, 'pyproject.toml'))) return spec;
    const project = declared.readProject(dir);
    projects.push(project);
    return declared.listProjectRequirements(project, extras.split(','));
  });
  return { specs: expanded, projects };
}

function listSelectedRequirements(project: declared.PythonProject, { action, options }: ManagerCommand): string[] {
  const allExtras = Object.keys(project.project?.['optional-dependencies'] ?? {});
  const extras = options.has('all-extras') ? allExtras : (options.get('extra') ?? []);
  const hasDev = action === 'sync' && !isInSkill(project.dir) && !options.has('no-dev');
  return declared.listProjectRequirements(project, extras, [
    ...(options.get('group') ?? []),
    ...(hasDev ? ['dev'] : []),
  ]);
}

const isSaved = (path: string) => isInside(existsSync(WORKSPACE_LINK) ? readlinkSync(WORKSPACE_LINK) : WORK_DIR, path);

function needsRealManager(command: ManagerCommand, project: declared.PythonProject | undefined): Plan['realManager'] {
  const { action, subcommand, options } = command;
  const isRemoteScript = action === 'run' && /^https?:\/\//.test(command.command[0] ?? '');
  if (isRemoteScript || options.has('prefix') || options.has('root')) return 'required';
  if (options.get('target')?.some((dir) => isSaved(dir))) return 'preferred';
  if (!project || isInSkill(project.dir) || action === 'run') return undefined;
  // Only a build tells what such a project depends on.
  const isDynamic = !project.project || project.project.dynamic?.includes('dependencies');
  return subcommand === 'add' || isDynamic ? 'required' : 'preferred';
}

function findMissing(python: PythonDescription, specs: string[], constraints: string[]): MissingPackage[] {
  const missing = findMissingRequirements(python, specs, constraints);
  for (const { spec } of missing) {
    const parsed = tryParseRequirement(spec);
    if ('versions' in parsed && parsed.versions && !validRange(parsed.versions))
      fail(`${JSON.stringify(spec)} is not a valid requirement.`);
  }
  // The sandbox's own programs of these names do for a script that installs or upgrades them first.
  return missing.filter(({ spec }) => spec !== 'pip' && spec !== 'uv');
}

function start({ command, options }: ManagerCommand, script: string | undefined, python: PythonDescription): never {
  if (command.length === 0) fail('uv run needs a command or a script.', 2);
  for (const file of options.get('env-file') ?? []) process.loadEnvFile(file);
  const { executable, binDir } = python;
  const isVirtual = existsSync(join(binDir, '../pyvenv.cfg'));
  const env = isVirtual ? { VIRTUAL_ENV: dirname(binDir), PATH: joinPaths(binDir, process.env.PATH) } : {};
  if (script) exec({ argv: [executable, ...command], env });
  return exec({ argv: /^python3?$/.test(command[0] ?? '') ? command.with(0, executable) : command, env });
}

/** `pipPython` is the interpreter that runs pip, or else the usual one. */
export function planPythonCommand(command: ManagerCommand, pipPython: string): Plan {
  const { manager, action, options } = command;
  const script = findScript(command);
  const header = script && isFile(script) ? declared.readScriptMetadata(script) : undefined;
  const project = command.usesProject && !header ? findProject(command, script) : undefined;
  // uv uses a `.venv` without its being activated.
  const seesVenv = manager === 'uv' && action !== 'venv' && !options.has('system') && !process.env.VIRTUAL_ENV;
  const venvParent = seesVenv ? findUp(project?.dir ?? '.', VENV_PYTHON) : undefined;
  const nearestVenv = join(findUp(project?.dir ?? '.', '.venv') ?? '/', '.venv');
  const usersVenv = isUsersVenv(nearestVenv) ? nearestVenv : undefined;
  const isBroken = seesVenv && usersVenv && !venvParent && command.usesProject;
  const usual = isBroken ? replaceBrokenVenv(usersVenv, pipPython) : venvParent && join(venvParent, VENV_PYTHON);
  const executable = findPython(command.python, usual || pipPython);
  if (!executable) return planWithoutPython(command);
  if (action === 'venv') {
    const dir = command.command[0] ?? join(command.project ?? '.', '.venv');
    return { missing: [], carryOut: () => createVenv(executable, dir, options.has('clear') ? ['--clear'] : []) };
  }

  const python = describePython(executable);
  const isProjectFile = (path: string) => path.endsWith('pyproject.toml');
  const files = declared.readRequirementFiles(command.requirementFiles.filter((path) => !isProjectFile(path)));
  const listed = command.requirementFiles.filter(isProjectFile).map((path) => declared.readProject(dirname(path)));
  const { specs, projects } = expandSkillProjects([
    ...command.packages,
    ...files.specs,
    ...(header?.dependencies ?? []),
    ...[...listed, ...(project ? [project] : [])].flatMap((entry) => listSelectedRequirements(entry, command)),
  ]);
  if (project?.['build-system']) projects.push(project);
  if (action === 'install' && !project && specs.length + projects.length + command.requirementFiles.length === 0)
    fail('name a package to install.', 2);
  const constraintFiles = ['constraint', 'constraints'].flatMap((name) => options.get(name) ?? []);
  const locked = project && !isInSkill(project.dir) ? declared.readLockedVersions(project) : [];
  const constraints = [...locked, ...files.constraints, ...constraintFiles.flatMap(declared.readConstraints)];
  const realManager = needsRealManager(command, project);

  function carryOut(): void {
    let target = action === 'sync' && project ? describePython(syncVenv(python.executable, project.dir)) : python;
    const isUsers = isUsersVenv(dirname(target.binDir));
    const installed = listDistributions(target);
    const unlinked = projects.filter((entry) => !isUsers || !installed.has(normalizeName(entry.project?.name ?? '')));
    if (isUsers && unlinked.length > 0) {
      target = extendUsersVenv(target);
      if (action !== 'run') tell('your virtual environment is left as it is, so the project is not installed in it.');
    }
    for (const entry of unlinked) declared.linkProject(entry, target);
    for (const dir of options.get('target') ?? []) linkPrepared(PYTHON_PACKAGES_DIR, dir);
    if (action === 'run' || action === 'exec') start(command, script, target);
    if (realManager) tell('the prepared packages are used for this call only. No packages or lock file are saved.');
    else tellPrepared(command);
  }
  // The real uv removes the packages that a project does not list, and replaces an environment that it cannot start.
  const realEnv = usersVenv ? { UV_PROJECT_ENVIRONMENT: `${SCRATCH_VENV}-uv` } : {};
  return { missing: findMissing(python, specs, constraints), realManager, realEnv, carryOut };
}
