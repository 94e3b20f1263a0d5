/** Finds what a simple command really runs, past launchers (`env`, `uv run`, `npx`) and interpreters (`python`). */
import { posix } from 'node:path';

export interface Program {
  /** The word at `index` is a program's name or path, a Python module, or source code. `stdin` has no such word. */
  kind: 'file' | 'module' | 'code' | 'stdin';
  /** The words after this one are the program's own arguments. */
  index: number;
  /** The last interpreter before it, without directory or version, such as `python`. */
  interpreter?: string;
}

const LAUNCHER =
  /^(env|time|timeout|nohup|nice|exec|command|sudo|xargs|xvfb-run|stdbuf|setsid|uvx?|poetry|pipenv|pdm|conda|[bp]npx|npx|bunx|pnpm|yarn)$/;
const INTERPRETER = /^(python|node|nodejs|bun|deno|tsx|ts-node|(ba|da|z)?sh|source|\.|perl|ruby|php|Rscript|pwsh)$/;
/** What may stand between a launcher and its program: a subcommand, a duration, or an assignment. */
const LAUNCHER_OPERAND = /^(run|exec|dlx|\d[\d.]*[smhd]?|\w+=.*)$/s;
const LAUNCHER_OPTION_WITH_VALUE =
  /^(-[pnuskIC]|--(with(-requirements|-editable)?|python|project|directory|package|from|extra|group|env-file|index(-url)?))$/;
const INTERPRETER_OPTION_WITH_VALUE = /^(-[WXr]|-[a-z]*o|--(require|import|loader|env-file|cwd))$/;

export const isShell = (interpreter = ''): boolean => /^(ba|da|z)?sh$/.test(interpreter);

/** Returns a program's name without its directory or version: `python` for `/usr/bin/python3.12`, `tsx` for `tsx@4`. */
export const toProgramName = (word: string): string =>
  posix.basename(word).replace(/(?<=^python)[\d.]+$|(?<=^[\w-]+)@.*/s, '');

function isCodeOption(interpreter: string, option: string): boolean {
  if (interpreter === 'python' || isShell(interpreter)) return /^-[a-zA-Z]*c$/.test(option);
  return /^(-[ep]|--eval|--print)$/.test(option);
}

/** `words` are the values of a simple command's words. Returns undefined if they name nothing to run. */
export function findProgram(words: string[]): Program | undefined {
  let interpreter: string | undefined;
  for (let index = 0; index < words.length; index++) {
    const word = words[index] ?? '';
    const name = toProgramName(word);
    if (!interpreter) {
      if (INTERPRETER.test(name)) interpreter = name;
      else if (index > 0 && word === '-m') return { kind: 'module', index: index + 1, interpreter: 'python' };
      else if (index > 0 && word.startsWith('-')) index += Number(LAUNCHER_OPTION_WITH_VALUE.test(word));
      else if (!LAUNCHER.test(word) && !(index > 0 && LAUNCHER_OPERAND.test(word))) return { kind: 'file', index };
    } else if (word === '-' || (isShell(interpreter) && word === '-s')) return { kind: 'stdin', index, interpreter };
    else if (interpreter === 'python' && word === '-m') return { kind: 'module', index: index + 1, interpreter };
    else if (isCodeOption(interpreter, word)) return { kind: 'code', index: index + 1, interpreter };
    else if (word.startsWith('-')) index += Number(INTERPRETER_OPTION_WITH_VALUE.test(word));
    else if (word !== 'run' || !/^(bun|deno)$/.test(interpreter)) return { kind: 'file', index, interpreter };
  }
  return interpreter ? { kind: 'stdin', index: words.length, interpreter } : undefined;
}
