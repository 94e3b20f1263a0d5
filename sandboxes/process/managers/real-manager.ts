/** Finds the real pip, uv, pipx, npm or bun behind the sandbox's own, and the environment that it needs. */
import { dirname } from 'node:path';
import { PYTHON_PACKAGES_DIR } from '../../../src/backends/process/layout.ts';
import type { ManagerCommand } from '../../../src/packages/manager-command.ts';
import { HOME_DIR } from '../../../src/sandbox-paths.ts';
import { BIN_DIR, BUN_BIN_DIR, PYTHON_MODULES_DIR } from './environment.ts';
import { describePython } from './python-environment.ts';
import { findOnPath, type Program } from './system.ts';

/** Whether the policy allows any host. Only then can a real manager reach a registry. */
export const HAS_NETWORK = process.env.SANDBOX_HAS_NETWORK === '1';
const OFFLINE = { PIP_NO_INDEX: '1', UV_OFFLINE: '1', npm_config_offline: 'true' };

const pythonPathWithout = (...dirs: string[]) =>
  process.env.PYTHONPATH?.split(':')
    .filter((dir) => !dirs.includes(dir))
    .join(':');

/** `command` is given if the manager is to install packages. */
export function findRealManager(
  name: string,
  args: string[],
  python: string,
  command?: ManagerCommand,
): Program | undefined {
  const offline = command && !HAS_NETWORK ? OFFLINE : {};
  if (name === 'pip') {
    if (!describePython(python).hasPip) return undefined;
    // The user's base directory is otherwise that of the prepared packages, which is read-only.
    const env = { ...offline, PYTHONUSERBASE: `${HOME_DIR}/.local`, PYTHONPATH: pythonPathWithout(PYTHON_MODULES_DIR) };
    return { argv: [python, '-m', 'pip', ...args], env };
  }
  const program = findOnPath(name).find((path) => ![BIN_DIR, BUN_BIN_DIR].includes(dirname(path)));
  if (!program) return undefined;
  // uv and pipx make an environment of their own, whose packages the prepared ones must not hide.
  const isIsolated = command?.ecosystem === 'pip';
  const isolation = isIsolated && { PYTHONPATH: pythonPathWithout(PYTHON_MODULES_DIR, PYTHON_PACKAGES_DIR) };
  return { argv: [program, ...args], env: { ...offline, ...isolation } };
}
