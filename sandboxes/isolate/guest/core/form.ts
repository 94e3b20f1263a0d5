/**
 * Whether the entry is a function or a program. A file can be both, with a "run only if main" guard, and must not then
 * run twice. So the answer to its guard is final: told that it is main, it is a program.
 */
import type { LaunchOptions } from '../../../../src/backends/isolate/protocol.ts';

export type SkillFunction = (input: unknown, context: object) => unknown;

let entry: string;
let hasInput: boolean;
let main: boolean | undefined;
let exportsSoFar: (() => unknown) | undefined;

export function expectForm(launch: LaunchOptions, input: string): void {
  [entry, hasInput] = [launch.entry, input !== ''];
  if (launch.form !== 'auto') main = launch.form === 'program';
}

export const isEntry = (path: string): boolean => path === entry;

/** Called as each file starts to run. */
export function watchExports(path: string, read: () => unknown): void {
  if (isEntry(path)) exportsSoFar = read;
}

function functionAt(read: () => unknown): SkillFunction | undefined {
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
  functionAt(() => exports) ?? functionAt(() => Object(exports).default) ?? functionAt(() => Object(exports).run);

/** Answers the entry's guard. Only a call with input, to a file that has by now exported a function, is told no. */
export function isMain(): boolean {
  main ??= !(hasInput && findFunction(exportsSoFar?.()));
  return main;
}

/** Answers the other files, whose own guards must decide nothing. */
export const mayBeMain = (): boolean => main !== false;

/** The function to call, now that the entry has loaded. A program has none. */
export function settleForm(exports: unknown): SkillFunction | undefined {
  const skill = main ? undefined : findFunction(exports);
  main ??= !skill;
  return skill;
}
