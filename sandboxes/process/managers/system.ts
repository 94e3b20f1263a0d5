/** Finds files and programs, and starts programs, for the package managers. */
import { accessSync, constants, existsSync, readFileSync, statSync, writeSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { SKILL_DIR } from '../../../src/sandbox-paths.ts';

export interface Program {
  argv: string[];
  env?: NodeJS.ProcessEnv;
}

/** Writes to stderr, because a command's stdout is the call's result. */
export const tell = (message: string): void => void writeSync(2, `sandbox: ${message}\n`);

export function fail(message: string, exitCode = 1): never {
  tell(message);
  process.exit(exitCode);
}

export const isInside = (dir: string, path: string): boolean => `${resolve(path)}/`.startsWith(`${dir}/`);
export const isInSkill = (path: string): boolean => isInside(SKILL_DIR, path);
export const isFile = (path: string): boolean => existsSync(path) && statSync(path).isFile();
export const readText = (path: string): string => new TextDecoder().decode(readFileSync(path));

/** Parses a file, and names it in any error. */
export function readAs<Value>(path: string, parse: (text: string) => unknown): Value {
  const text = readText(path);
  try {
    return Object(parse(text));
  } catch (error) {
    return fail(`${path} cannot be read: ${String(Object(error).message).split('\n', 1)}`);
  }
}

/** Returns `dir` and the directories above it, nearest first. */
export function listAncestors(dir: string): string[] {
  const path = resolve(dir);
  return path === '/' ? [path] : [path, ...listAncestors(dirname(path))];
}

/** Returns the nearest directory, from `dir` upwards, that holds `name`. */
export const findUp = (dir: string, name: string): string | undefined =>
  listAncestors(dir).find((ancestor) => existsSync(join(ancestor, name)));

export function canAccess(path: string, mode: number): boolean {
  try {
    accessSync(path, mode);
    return true;
  } catch {
    return false;
  }
}

/** Returns every program of this name on `PATH`, in order. */
export const findOnPath = (name: string): string[] =>
  (process.env.PATH ?? '')
    .split(':')
    .map((dir) => resolve(dir, name))
    .filter((path) => isFile(path) && canAccess(path, constants.X_OK));

/** Replaces this process, so that the program gets its signals, and Node's threads count against no limit. */
export function exec({ argv, env }: Program): never {
  // Node ignores SIGPIPE, which the program would inherit. A handler is reset instead.
  process.on('SIGPIPE', () => {});
  // A failed `execve` aborts Node. bash reports it in the usual words and with the usual exit code.
  const throughBash = ['bash', '-c', 'exec -- "$@"', 'sandbox', ...argv];
  const variables = Object.entries({ ...process.env, ...env }).filter(([, value]) => value !== undefined);
  return (process.execve as NonNullable<typeof process.execve>)(
    '/bin/bash',
    throughBash,
    Object.fromEntries(variables),
  );
}
