/** Splits a program's arguments into options and operands, for the models of well-known programs. */
import type { Span } from '../file-report.ts';

export interface Invocation {
  program: string;
  args: string[];
  /** The output of a process substitution, `<(…)`, among the arguments. */
  substituted?: string;
  input: string;
  span: Span;
}

export const basename = (path: string): string => path.slice(path.lastIndexOf('/') + 1);
export const isOperand = (arg: string): boolean => !arg.startsWith('-');

/** Reads `--name value`, `--name=value`, `-n value`, `-nvalue` and `-abn value`. `takesValue` matches one flag. */
export function parseOptions(args: string[], takesValue: RegExp) {
  const options: [flag: string, value?: string][] = [];
  const operands: string[] = [];
  const rest = args.values();
  for (const arg of rest) {
    if (arg.startsWith('--')) {
      const [, flag = '', attached] = /^([^=]*)(?:=(.*))?$/s.exec(arg) ?? [];
      options.push([flag, attached ?? (takesValue.test(flag) ? rest.next().value : undefined)]);
    } else if (/^-./.test(arg)) {
      const flags = Array.from(arg.slice(1, 20), (letter) => `-${letter}`);
      const last = flags.findIndex((flag) => takesValue.test(flag));
      for (const flag of last < 0 ? flags : flags.slice(0, last)) options.push([flag]);
      if (last >= 0) options.push([flags[last] ?? '', arg.slice(last + 2) || rest.next().value]);
    } else operands.push(arg);
  }
  return {
    operands,
    values: (flag: RegExp): string[] => options.flatMap(([name, value]) => (flag.test(name) ? (value ?? []) : [])),
    has: (flag: RegExp): boolean => options.some(([name]) => flag.test(name)),
  };
}
