/**
 * Whether the entry is a function or a program. A file can be both, with a "run only if main" guard, and must not then
 * run twice. So the answer to its guard is final: told that it is main, it is a program.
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

/** Answers the entry's guard. Only a call with input, to a file that has by now exported a function, is told no. */
export function isMain(): boolean {
  isMainAnswer ??= !(hasInput && findFunction(readEntryExports?.()));
  return isMainAnswer;
}

/** Answers the other files, whose own guards must decide nothing. */
export const mayBeMain = (): boolean => isMainAnswer !== false;

/** The function to call, now that the entry has loaded. A program has none. */
export function resolveForm(exports: unknown): SkillFunction | undefined {
  const skill = isMainAnswer ? undefined : findFunction(exports);
  isMainAnswer ??= !skill;
  return skill;
}
