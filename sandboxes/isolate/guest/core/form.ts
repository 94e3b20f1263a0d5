/**
 * Decides whether the entry file runs as a function or as a program. A file with a "run only if main" guard can be
 * both, and must not run twice. So the first answer to its guard is final: a file that is told it is main is a program.
 */
import type { LaunchOptions } from '../../../../src/backends/isolate/protocol.ts';

export type SkillFunction = (input: unknown, context: object) => unknown;

let entry: string;
let hasInput: boolean;
let isMainAnswer: boolean | undefined;
let readEntryExports: (() => unknown) | undefined;

export function initForm(launch: LaunchOptions, input: string): void {
  [entry, hasInput] = [launch.entry, input !== ''];
  if (launch.form !== 'auto') isMainAnswer = launch.form === 'program';
}

export const isEntry = (path: string): boolean => path === entry;

/** Called as each file starts to run. */
export function trackExports(path: string, read: () => unknown): void {
  if (isEntry(path)) readEntryExports = read;
}

function tryReadFunction(read: () => unknown): SkillFunction | undefined {
  try {
    const found = read();
    const callable = typeof found === 'function' && !/^class\b/.test(Function.prototype.toString.call(found));
    return callable ? (found as SkillFunction) : undefined;
  } catch {
    // An export of a module that is still running may not be initialized yet.
    return undefined;
  }
}

const findFunction = (exports: unknown) =>
  tryReadFunction(() => exports) ??
  tryReadFunction(() => Object(exports).default) ??
  tryReadFunction(() => Object(exports).run);

/** Answers the entry's guard. It is false only if the call has input and the file has already exported a function. */
export function isMain(): boolean {
  isMainAnswer ??= !(hasInput && findFunction(readEntryExports?.()));
  return isMainAnswer;
}

/** Answers the guards of other files, without fixing the answer for the entry. */
export const mayBeMain = (): boolean => isMainAnswer !== false;

/** Returns the function to call once the entry has loaded, or undefined for a program. */
export function resolveForm(exports: unknown): SkillFunction | undefined {
  const skill = isMainAnswer ? undefined : findFunction(exports);
  isMainAnswer ??= !skill;
  return skill;
}
