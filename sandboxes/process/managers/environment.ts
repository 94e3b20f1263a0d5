/** What the agent and the package managers in this folder agree on: their place in the environment, and what they leave. */
import { existsSync } from 'node:fs';
import { RUNTIME_DIR } from '../../../src/backends/process/layout.ts';

export const BIN_DIR = `${RUNTIME_DIR}/bin`;
/** Scripts test for `bun` and fall back on Node, so ours is on `PATH` only where a real one can run their code. */
export const BUN_BIN_DIR = `${RUNTIME_DIR}/bin-bun`;
/** Holds the modules that answer `python -m pip` and `python -m venv`. */
export const PYTHON_MODULES_DIR = `${RUNTIME_DIR}/python`;
/** Marks a virtual environment or a `node_modules` that only leads to the prepared packages, and so is not output. */
export const TEMPORARY_MARKER = '.sandbox-temporary';

/** Whether the folder is a virtual environment that the user made. The sandbox's managers never write to one. */
export const isUsersVenv = (dir: string): boolean =>
  existsSync(`${dir}/pyvenv.cfg`) && !existsSync(`${dir}/${TEMPORARY_MARKER}`);

export const joinPaths = (...paths: (string | false | undefined)[]): string => paths.filter(Boolean).join(':');

export function addPackageManagers(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  // Set for the sandbox that prepares the packages.
  if (env.SANDBOX_REAL_MANAGERS) return env;
  const hasBun = env.PATH?.split(':').some((dir) => existsSync(`${dir}/bun`));
  return {
    ...env,
    PATH: joinPaths(BIN_DIR, hasBun && BUN_BIN_DIR, env.PATH),
    PYTHONPATH: joinPaths(PYTHON_MODULES_DIR, env.PYTHONPATH),
  };
}
