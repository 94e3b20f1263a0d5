/**
 * Runs as `pip`, `uv`, `uvx`, `pipx`, `npm`, `npx`, `bun` and `bunx` inside a sandbox. A command that asks for packages
 * is answered from those that the host prepared. Any other goes to the real manager, if the sandbox has it.
 */
import { spawnSync } from 'node:child_process';
import { basename } from 'node:path';
import { type ManagerCommand, parseManagerCommand } from '../../../src/packages/manager-command.ts';
import { planNodeCommand, removeTemporaryModules, runSkillScriptIfNoProject } from './node-commands.ts';
import { failAsMissing } from './plan.ts';
import { planPythonCommand } from './python-commands.ts';
import { answerPythonQuery } from './python-queries.ts';
import { findRealManager, HAS_NETWORK } from './real-manager.ts';
import { exec, fail, type Program } from './system.ts';

const [, path = '', ...args] = process.argv;
const name = basename(path).replace(/^pip3$/, 'pip');
/** Set by `python -m pip` and by a virtual environment's `pip`. */
const { SANDBOX_PIP_PYTHON: python = 'python3' } = process.env;
delete process.env.SANDBOX_PIP_PYTHON;
const startDir = process.cwd();

function failWithoutRealManager(): never {
  const manager = { uvx: 'uv', npx: 'npm', bunx: 'bun' }[name] ?? name;
  return failAsMissing(manager === 'npm' || manager === 'bun' ? 'npm' : 'pip', [{ spec: manager }]);
}

function passOn(): void {
  const real = findRealManager(name, args, python);
  if (answerPythonQuery(name, args, python, real !== undefined)) return;
  if (name === 'npm') runSkillScriptIfNoProject(args);
  exec(real ?? failWithoutRealManager());
}

const makePlan = (command: ManagerCommand) =>
  command.ecosystem === 'pip' ? planPythonCommand(command, python) : planNodeCommand(command);

/** Returns the real manager's exit code. One that goes on to run a program replaces this process instead. */
function runRealManager(real: Program, command: ManagerCommand): number {
  const { action, ecosystem } = command;
  if (action === 'run' || action === 'exec') {
    process.chdir(startDir);
    exec(real);
  }
  if (ecosystem === 'npm') removeTemporaryModules(command);
  const [program = '', ...rest] = real.argv;
  const { status } = spawnSync(program, rest, {
    cwd: startDir,
    stdio: 'inherit',
    env: { ...process.env, ...real.env },
  });
  if (status !== 0 || ecosystem === 'npm' || action === 'venv') return status ?? 1;
  // A prepared version comes first in Python's search path, so it hides another that was installed just now.
  const hidden = makePlan(command).missing.filter(({ isPrepared }) => isPrepared);
  return hidden.length > 0 ? failAsMissing(ecosystem, hidden) : 0;
}

function answer(command: ManagerCommand): void {
  if (command.directory) process.chdir(command.directory);
  const { missing, realManager, realEnv, carryOut } = makePlan(command);
  const canAnswer = missing.length === 0 && realManager !== 'required';
  const lacksRegistryPackage = missing.some(({ isOutsideRegistry }) => !isOutsideRegistry);
  const isWorthTrying = canAnswer
    ? realManager === 'preferred' && HAS_NETWORK
    : HAS_NETWORK || command.options.has('find-links') || !lacksRegistryPackage;
  const real = isWorthTrying && realManager !== 'never' ? findRealManager(name, args, python, command) : undefined;
  const exitCode = real && runRealManager({ ...real, env: { ...real.env, ...realEnv } }, command);
  if (exitCode === 0) return;
  if (canAnswer) carryOut();
  else if (exitCode && !lacksRegistryPackage) process.exit(exitCode);
  else if (missing.length > 0) failAsMissing(command.ecosystem, missing);
  else failWithoutRealManager();
}

try {
  const command = parseManagerCommand([name, ...args]);
  if (command) answer(command);
  else passOn();
} catch (error) {
  if (!(error instanceof Error && 'syscall' in error)) throw error;
  fail(`${name}: ${error.message}`);
}
