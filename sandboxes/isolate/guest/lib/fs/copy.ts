/** Implements `fs.cp` as a generator, so that `cpSync` shares the code with the forms that await `filter`. */
import type { CopyOptions } from 'node:fs';
import { codedError, validateFunction, validateObject } from '../support/errors.ts';
import { copyFile } from './contents.ts';
import { listDir, mkdir } from './directories.ts';
import { chmod, findStatus, getStatus, symlink, unlink, utimes } from './entries.ts';
import { nodeSystemError } from './errors.ts';
import { joinPath, toAbsolute, toPathString } from './paths.ts';

/** Yields each result of `filter`, and is resumed with the awaited value. */
type CopySteps = Generator<unknown, void, unknown>;

/** For each `ERR_FS_` code: the errno, and the summary that Node's asynchronous forms use. */
const COPY_ERRORS = {
  CP_EINVAL: ['EINVAL', 'Invalid src or dest'],
  CP_DIR_TO_NON_DIR: ['EISDIR', 'Cannot overwrite non-directory with directory'],
  CP_NON_DIR_TO_DIR: ['ENOTDIR', 'Cannot overwrite directory with non-directory'],
  CP_EEXIST: ['EEXIST', 'Target already exists'],
  EISDIR: ['EISDIR', 'Path is a directory'],
} as const;

/** Node's `cpSync` throws differently worded errors. This maps an asynchronous error to its synchronous twin. */
const syncErrors = new WeakMap<object, Error>();

function copyError(name: keyof typeof COPY_ERRORS, path: string, message: string, syncMessage?: string): Error {
  const [code, summary] = COPY_ERRORS[name];
  const error = nodeSystemError(`ERR_FS_${name}`, summary, { message, path, syscall: 'cp', code });
  if (syncMessage) syncErrors.set(error, codedError(Error, `ERR_FS_${name}`, syncMessage));
  return error;
}

/** `kind` is the type of the source, and `existing` is the type of the destination, if it exists. */
function assertCopyAllowed(from: string, to: string, kind: string, existing?: string, recursive?: boolean): void {
  const dir = joinPath(from, '');
  if (toAbsolute(from) === toAbsolute(to))
    throw copyError('CP_EINVAL', to, 'src and dest cannot be the same', `src and dest cannot be the same ${to}`);
  if (existing && (existing === 'directory') !== (kind === 'directory')) {
    const [name, oldKind, newKind] =
      kind === 'directory'
        ? (['CP_DIR_TO_NON_DIR', 'non-directory', 'directory'] as const)
        : (['CP_NON_DIR_TO_DIR', 'directory', 'non-directory'] as const);
    const what = `overwrite ${oldKind} ${to} with ${newKind} ${from}`;
    throw copyError(name, to, `cannot ${what}`, `Cannot ${what}`);
  }
  if (kind !== 'directory') return;
  if (toAbsolute(to).startsWith(joinPath(toAbsolute(from), ''))) {
    const where = `to a subdirectory of self ${to}`;
    throw copyError('CP_EINVAL', to, `cannot copy ${from} ${where}`, `Cannot copy ${dir} ${where}`);
  }
  const syncMessage = `Recursive option not enabled, cannot copy a directory: ${dir}`;
  if (!recursive) throw copyError('EISDIR', from, `${from} is a directory (not copied)`, syncMessage);
}

function* copyAll(from: string, to: string, options: CopyOptions): CopySteps {
  if (options.filter && !(yield options.filter(from, to))) return;
  const { kind, mode, atimeMs, mtimeMs, readOnly, target } = getStatus(options.dereference ? 'stat' : 'lstat', from);
  const existing = findStatus('lstat', to)?.kind;
  assertCopyAllowed(from, to, kind, existing, options.recursive);
  if (kind === 'directory') {
    mkdir(to, { recursive: true });
    for (const [name] of listDir(from)) yield* copyAll(joinPath(from, name), joinPath(to, name), options);
    // The skill's own directories are read-only, but a copy of one should be writable.
    if (!existing && !readOnly) chmod(to, mode);
  } else if (target !== undefined) {
    mkdir(toAbsolute(joinPath(to, '..')), { recursive: true });
    if (existing === 'link') unlink(to);
    const isAsWritten = options.verbatimSymlinks || target.startsWith('/');
    symlink(isAsWritten ? target : toAbsolute(joinPath(joinPath(from, '..'), target)), to);
  } else if (options.force !== false || !existing) {
    mkdir(toAbsolute(joinPath(to, '..')), { recursive: true });
    copyFile(from, to, existing ? 0 : options.mode);
    if (options.preserveTimestamps) utimes(to, new Date(atimeMs), new Date(mtimeMs));
  } else if (options.errorOnExist) throw copyError('CP_EEXIST', to, `${to} already exists`);
}

function createCopySteps(source: unknown, destination: unknown, options: CopyOptions = {}): CopySteps {
  validateObject('options', options);
  if (options.filter !== undefined) validateFunction('options.filter', options.filter);
  return copyAll(toPathString(source, 'src'), toPathString(destination, 'dest'), options);
}

export function cp(...args: Parameters<typeof createCopySteps>): void {
  const steps = createCopySteps(...args);
  try {
    for (let step = steps.next(); !step.done; step = steps.next(step.value)) {
      if (step.value instanceof Promise) {
        const message = 'Expected boolean to be returned from the "filter" function but got an instance of Promise.';
        throw codedError(TypeError, 'ERR_INVALID_RETURN_VALUE', message);
      }
    }
  } catch (error) {
    throw syncErrors.get(Object(error)) ?? error;
  }
}

export async function cpAwaiting(...args: Parameters<typeof createCopySteps>): Promise<void> {
  const steps = createCopySteps(...args);
  let step = steps.next();
  while (!step.done) step = steps.next(await step.value);
}
