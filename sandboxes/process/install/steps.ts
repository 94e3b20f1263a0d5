/** What the steps of an install have in common: their directories, running a program, and skipping what fails. */
import { spawnSync } from 'node:child_process';
import { existsSync, writeSync } from 'node:fs';
import { PACKAGES_DIR } from '../../../src/backends/process/layout.ts';
import type { Skipped } from '../../../src/packages/protocol.ts';
import { findOnPath } from '../managers/system.ts';

/** Where packages are installed. A call later finds them in `PACKAGES_DIR`. */
export const OUTPUT_DIR = '/tmp/deps';
/** Holds uv or npm, if the host had to supply them. */
export const TOOLS_DIR = `${PACKAGES_DIR}/bin`;
/** A supplied uv replaces one of the sandbox's that is too old. */
export const UV = existsSync(`${TOOLS_DIR}/uv`) ? `${TOOLS_DIR}/uv` : 'uv';

const MAX_ERROR_CHARS = 1500;

export const hasProgram = (name: string) => findOnPath(name).length > 0;
export const showProgress = (step: string) => void writeSync(1, `${step}\n`);

/** Returns the program's stdout. If the program fails, throws the end of its output. */
export function run(program: string, args: string[], options: { env?: NodeJS.ProcessEnv; cwd?: string } = {}): string {
  const env = { ...process.env, ...options.env };
  const { status, stdout, stderr, error } = spawnSync(program, args, {
    ...options,
    env,
    encoding: 'utf8',
    maxBuffer: 2 ** 26,
  });
  if (status === 0) return stdout;
  throw new Error(error?.message ?? (stderr.trim() || `${program} failed`).slice(-MAX_ERROR_CHARS));
}

export function tryRun(...command: Parameters<typeof run>): string | undefined {
  try {
    return run(...command);
  } catch {
    return undefined;
  }
}

/** `install` installs the declared packages and those that it is given. If all together fail, each is tried in turn. */
export function installSkipping(inferred: string[], maySkip: boolean, install: (added: string[]) => void): Skipped {
  try {
    install(inferred);
    return [];
  } catch (error) {
    if (!maySkip || inferred.length === 0) throw error;
  }
  install([]);
  const added: string[] = [];
  return inferred.flatMap((name) => {
    try {
      install([...added, name]);
      added.push(name);
      return [];
    } catch (error) {
      return [{ name, cause: (error as Error).message }];
    }
  });
}
