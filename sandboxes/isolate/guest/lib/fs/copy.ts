/** `fs.cp`. It is written as steps, because only its asynchronous forms may wait for a filter's answer. */
import { checkFunction, codedError, invalidType } from '../support/errors.ts';
import { copyFile } from './contents.ts';
import { chmod, statusIfAny, statusOf, symlink, unlink, utimes } from './entries.ts';
import { misuse } from './errors.ts';
import { list, mkdir } from './folders.ts';
import { absolute, childOf, pathText } from './paths.ts';

interface CopyOptions {
  recursive?: boolean;
  force?: boolean;
  errorOnExist?: boolean;
  preserveTimestamps?: boolean;
  mode?: number;
  dereference?: boolean;
  verbatimSymlinks?: boolean;
  filter?: (from: string, to: string) => unknown;
}
/** Yields what the filter returned, and is given back what that means. */
type Steps = Generator<unknown, void, unknown>;

/** By the end of each code: the errno, and how Node's asynchronous forms sum the problem up. */
const REFUSALS = {
  CP_EINVAL: ['EINVAL', 'Invalid src or dest'],
  CP_DIR_TO_NON_DIR: ['EISDIR', 'Cannot overwrite non-directory with directory'],
  CP_NON_DIR_TO_DIR: ['ENOTDIR', 'Cannot overwrite directory with non-directory'],
  CP_EEXIST: ['EEXIST', 'Target already exists'],
  EISDIR: ['EISDIR', 'Path is a directory'],
} as const;

/** `cpSync` has plain errors and words of its own for most refusals. */
const blockingForms = new WeakMap<object, Error>();

function refusal(name: keyof typeof REFUSALS, path: string, message: string, ofSync?: string): Error {
  const [code, summary] = REFUSALS[name];
  const error = misuse(`ERR_FS_${name}`, summary, { message, path, syscall: 'cp', code });
  if (ofSync) blockingForms.set(error, codedError(Error, `ERR_FS_${name}`, ofSync));
  return error;
}

/** Throws unless a `kind` of entry may be copied to where there is an `existing` one, or none. */
function checkCopy(from: string, to: string, kind: string, existing: string | undefined, recursive?: boolean): void {
  const folder = childOf(from, '');
  if (absolute(from) === absolute(to))
    throw refusal('CP_EINVAL', to, 'src and dest cannot be the same', `src and dest cannot be the same ${to}`);
  if (existing && (existing === 'directory') !== (kind === 'directory')) {
    const [name, old, given] =
      kind === 'directory'
        ? (['CP_DIR_TO_NON_DIR', 'non-directory', 'directory'] as const)
        : (['CP_NON_DIR_TO_DIR', 'directory', 'non-directory'] as const);
    const what = `overwrite ${old} ${to} with ${given} ${from}`;
    throw refusal(name, to, `cannot ${what}`, `Cannot ${what}`);
  }
  if (kind !== 'directory') return;
  if (absolute(to).startsWith(childOf(absolute(from), ''))) {
    const where = `to a subdirectory of self ${to}`;
    throw refusal('CP_EINVAL', to, `cannot copy ${from} ${where}`, `Cannot copy ${folder} ${where}`);
  }
  const ofSync = `Recursive option not enabled, cannot copy a directory: ${folder}`;
  if (!recursive) throw refusal('EISDIR', from, `${from} is a directory (not copied)`, ofSync);
}

function* copyAll(from: string, to: string, options: CopyOptions): Steps {
  if (options.filter && !(yield options.filter(from, to))) return;
  const { kind, mode, atimeMs, mtimeMs, readOnly, target } = statusOf(options.dereference ? 'stat' : 'lstat', from);
  const existing = statusIfAny('lstat', to)?.kind;
  checkCopy(from, to, kind, existing, options.recursive);
  if (kind === 'directory') {
    mkdir(to, { recursive: true });
    for (const [name] of list(from)) yield* copyAll(childOf(from, name), childOf(to, name), options);
    // A copy of one of the skill's own folders is there to be changed.
    if (!existing && !readOnly) chmod(to, mode);
  } else if (target !== undefined) {
    mkdir(absolute(childOf(to, '..')), { recursive: true });
    if (existing === 'link') unlink(to);
    const isAsWritten = options.verbatimSymlinks || target.startsWith('/');
    symlink(isAsWritten ? target : absolute(childOf(childOf(from, '..'), target)), to);
  } else if (options.force !== false || !existing) {
    mkdir(absolute(childOf(to, '..')), { recursive: true });
    copyFile(from, to, existing ? 0 : options.mode);
    if (options.preserveTimestamps) utimes(to, new Date(atimeMs), new Date(mtimeMs));
  } else if (options.errorOnExist) throw refusal('CP_EEXIST', to, `${to} already exists`);
}

function plan(source: unknown, destination: unknown, options: CopyOptions = {}): Steps {
  if (typeof options !== 'object' || !options) throw invalidType('options', 'of type object', options);
  if (options.filter !== undefined) checkFunction('options.filter', options.filter);
  return copyAll(pathText(source, 'src'), pathText(destination, 'dest'), options);
}

export function cp(...args: Parameters<typeof plan>): void {
  const steps = plan(...args);
  try {
    for (let step = steps.next(); !step.done; step = steps.next(step.value)) {
      if (step.value instanceof Promise) {
        const message = 'Expected boolean to be returned from the "filter" function but got an instance of Promise.';
        throw codedError(TypeError, 'ERR_INVALID_RETURN_VALUE', message);
      }
    }
  } catch (error) {
    throw blockingForms.get(Object(error)) ?? error;
  }
}

export async function cpAwaiting(...args: Parameters<typeof plan>): Promise<void> {
  const steps = plan(...args);
  let step = steps.next();
  while (!step.done) step = steps.next(await step.value);
}
