/** `fs.cp`. It is written as steps, because only its asynchronous forms may wait for a filter's answer. */
import { codedError } from '../support/errors.ts';
import { copyFile } from './contents.ts';
import { statusIfAny, statusOf, utimes } from './entries.ts';
import { list, misuse, mkdir } from './folders.ts';
import { absolute, childOf, pathText } from './paths.ts';

interface CopyOptions {
  recursive?: boolean;
  force?: boolean;
  errorOnExist?: boolean;
  preserveTimestamps?: boolean;
  filter?: (from: string, to: string) => unknown;
}
/** Yields what the filter returned, and is given back what that means. */
type Steps = Generator<unknown, void, unknown>;

function* copyAll(from: string, to: string, options: CopyOptions): Steps {
  if (options.filter && !(yield options.filter(from, to))) return;
  const { kind, mtimeMs } = statusOf('lstat', from);
  if (kind === 'directory') {
    if (!options.recursive)
      throw misuse('ERR_FS_EISDIR', 'cp', from, `Recursive option not enabled, cannot copy a directory: ${from}`);
    mkdir(to, { recursive: true });
    for (const [name] of list(from)) yield* copyAll(childOf(from, name), childOf(to, name), options);
  } else if (options.force !== false || !statusIfAny('lstat', to)) {
    mkdir(childOf(to, '..'), { recursive: true });
    copyFile(from, to);
    if (options.preserveTimestamps) utimes(to, undefined, new Date(mtimeMs));
  } else if (options.errorOnExist) throw misuse('ERR_FS_CP_EEXIST', 'cp', to, `Target already exists: ${to}`);
}

function plan(source: unknown, destination: unknown, options: CopyOptions = {}): Steps {
  const [from, to] = [pathText(source, 'src'), pathText(destination, 'dest')];
  if (`${absolute(to)}/`.startsWith(childOf(absolute(from), ''))) {
    throw misuse('ERR_FS_CP_EINVAL', 'cp', to, `Cannot copy ${from} to itself or to a folder inside it: ${to}`);
  }
  return copyAll(from, to, options);
}

export function cp(...args: Parameters<typeof plan>): void {
  const steps = plan(...args);
  for (let step = steps.next(); !step.done; step = steps.next(step.value)) {
    if (step.value instanceof Promise)
      throw codedError(TypeError, 'ERR_INVALID_RETURN_VALUE', 'The filter of cpSync must not return a promise.');
  }
}

export async function cpAwaiting(...args: Parameters<typeof plan>): Promise<void> {
  const steps = plan(...args);
  let step = steps.next();
  while (!step.done) step = steps.next(await step.value);
}
