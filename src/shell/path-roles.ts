/** Says which words of a simple command may be paths, and what the command does with each. Other words are text. */
import type { SimpleCommand } from './parse.ts';
import { findProgram, isShell, type Program, toProgramName } from './programs.ts';
import type { ShellWord } from './words.ts';

/**
 * An `argument` goes to a program that we know nothing about, so it may just as well be a subcommand or a name.
 * A `user` word is never a file of the skill, if it is a path at all.
 */
export type Role = 'run' | 'read' | 'enter' | 'search' | 'write' | 'argument' | 'user';

/** The range of a word's value that may be a path. For `--config=a.json`, it starts after the `=`. */
export interface PathUse {
  word: ShellWord;
  start: number;
  end: number;
  role: Role;
}

const listed = (names: string) => new Set(names.split(' '));
const TAKES_TEXT = listed('echo printf eval : true false read set unset trap kill which type alias tr sleep seq');
const READS = listed(
  'ls cat head tail wc tree du stat file diff cmp sort chmod realpath readlink dirname tar zip pytest',
);
const WRITES = listed('mkdir touch tee rm rmdir mv truncate');
const COPIES = listed('cp ln install rsync');
/** The first operand of these is a pattern or a program, and the others are files. */
const FILTERS = listed('grep egrep fgrep rg sed awk jq');
/** The options whose values would otherwise look like operands, by program. */
const OPTIONS_WITH_TEXT = new Map([
  ['find', /^-i?(name|path|wholename|regex|type)$/],
  ['awk', /^-[Fv]$/],
  ['jq', /^--arg(json)?$/],
  ...['grep', 'egrep', 'fgrep', 'rg', 'sed'].map((name) => [name, /^-[ABCemgt]$/] as const),
]);

const TEXT_OPTION =
  /^--(message|title|body|subject|text|query|prompt|description|comment|label|name|pattern|include|exclude)$/;
/** Matches the name of an option or of a variable. */
const OUTPUT_NAME =
  /^-[oO]$|(^|[-_])(out|output|outdir|outfile|dest|destination|save|export)([-_](dir|file|path|to|folder))?$/i;
const PATH_NAME = /^-[rfC]$|(dir|directory|path|folder|file|root|prefix|project|input|requirements?)$/i;
/** In Python or JavaScript: a string without spaces, with the call that opens it before it and a write mode after it. */
const STRING_LITERAL =
  /(?<=(\b(?:open|Path|require|read\w{0,12}|load\w{0,12}|append|insert)\((?:0, ?)?)?(['"]))[^\s'"\\]{1,1024}(?=\2(, ?['"][wax])?)/g;

/** An argument that is itself a command, as in `--server "python scripts/serve.py"`. */
const COMMAND_LINE = /^(?:python3?|node|bash|sh|uv run) (\S+)/;

const whole = (word: ShellWord, role: Role): PathUse => ({ word, start: 0, end: word.value.length, role });

/** Returns undefined for an option or a variable whose value is text. */
export function roleByName(name: string): Role | undefined {
  if (TEXT_OPTION.test(name)) return undefined;
  return OUTPUT_NAME.test(name) ? 'write' : PATH_NAME.test(name) ? 'read' : 'argument';
}

/** A variable such as `PYTHONPATH` holds a list of directories. */
function listAssignedPaths(name: string, word: ShellWord, start = 0): PathUse[] {
  const role = roleByName(name) ?? 'argument';
  if (!/^(PYTHON|NODE_)?PATH$/.test(name)) return [{ ...whole(word, role), start }];
  return Array.from(word.value.slice(start).matchAll(/(?:\$\{[^{}]*\}|[^:])+/g), ({ index, 0: entry }) => ({
    ...{ word, role },
    start: start + index,
    end: start + index + entry.length,
  }));
}

function listPathsInCode(word: ShellWord | undefined): PathUse[] {
  if (!word) return [];
  return [...word.value.matchAll(STRING_LITERAL)].flatMap(({ index, 0: text, 1: reader, 3: writeMode }) => {
    if (!reader && !text.includes('/')) return [];
    return { word, start: index, end: index + text.length, role: writeMode ? 'write' : reader ? 'read' : 'argument' };
  });
}

/** For a program whose options may have values: `--out a.pdf`, `--out=a.pdf`, `key=a.pdf` or `@a.json`. */
function listArgumentPaths(args: ShellWord[]): PathUse[] {
  return args.flatMap((word, index) => {
    const [prefix = '', name] = /^(?:([\w-]+)=)?@?/.exec(word.value) ?? [];
    if (name && /^[A-Z_]+$/.test(name)) return listAssignedPaths(name, word, prefix.length);
    if (!name && word.value.startsWith('-')) return [];
    const previous = args[index - 1]?.value ?? '';
    const role = roleByName(name ?? (/^-[\w-]+$/.test(previous) ? previous : ''));
    const [commandLine, script] = (role && COMMAND_LINE.exec(word.value.slice(prefix.length))) || [];
    const end = prefix.length + (commandLine?.length ?? 0);
    if (script) return { word, start: end - script.length, end, role: 'run' };
    return role ? { ...whole(word, role), start: prefix.length } : [];
  });
}

/** git works on the user's repository, so its paths are the user's. */
function listGitPaths(args: ShellWord[], operands: ShellWord[]): PathUse[] {
  const created = new Set(operands[0]?.value === 'clone' ? operands.slice(2) : []);
  const messages = new Set(args.filter((_, index) => /^-[a-z]*m$/.test(args[index - 1]?.value ?? '')));
  return listArgumentPaths(args).flatMap((use) =>
    messages.has(use.word) ? [] : { ...use, role: created.has(use.word) ? 'write' : 'user' },
  );
}

function listOperandPaths(name: string, args: ShellWord[]): PathUse[] {
  const hasOption = (pattern: RegExp) => args.some(({ value }) => pattern.test(value));
  const isOption = (index: number) => OPTIONS_WITH_TEXT.get(name)?.test(args[index]?.value ?? '');
  // jq's options take a name and a value.
  const operands = args.filter(
    ({ value }, index) => !value.startsWith('-') && !isOption(index - 1) && !(name === 'jq' && isOption(index - 2)),
  );
  const withRole = (words: ShellWord[], role: Role) => words.map((word) => whole(word, role));
  if (TAKES_TEXT.has(name)) return [];
  if (name === 'git') return listGitPaths(args, operands);
  if (name === 'cd' || name === 'pushd') return withRole(operands, 'enter');
  if (name === 'find') return withRole(operands, 'search');
  if (READS.has(name)) return withRole(operands, 'read');
  if (WRITES.has(name)) return withRole(operands, 'write');
  if (COPIES.has(name)) return [...withRole(operands.slice(0, -1), 'read'), ...withRole(operands.slice(-1), 'write')];
  if (!FILTERS.has(name)) return listArgumentPaths(args);
  const isInPlace = name === 'sed' && hasOption(/^(-[a-zA-Z]*i|--in-place)/);
  return withRole(operands.slice(hasOption(name === 'jq' ? /^-f$/ : /^-[ef]$/) ? 0 : 1), isInPlace ? 'write' : 'read');
}

function listProgramPaths({ words, stdin }: SimpleCommand, { kind, index, interpreter }: Program): PathUse[] {
  const [word, args] = [words[index], words.slice(index + 1)];
  const launcherPaths = listArgumentPaths(words.slice(1, index)).filter(({ word }) => /[/.=]/.test(word.value));
  // An interpreter may be the skill's too, as in `{baseDir}/.venv/bin/python`.
  if (index > 0 && words[0]?.value.includes('/')) launcherPaths.push(whole(words[0], 'run'));
  if (kind === 'file' && word) {
    const name = interpreter ? '' : toProgramName(word.value);
    const isOnPath = !interpreter && !/[/.$]/.test(word.value);
    return [...launcherPaths, ...(isOnPath ? [] : [whole(word, 'run')]), ...listOperandPaths(name, args)];
  }
  // Shell code is not searched here, because its own commands are listed separately.
  const code = kind === 'module' || isShell(interpreter) ? undefined : kind === 'code' ? word : stdin;
  return [...launcherPaths, ...listPathsInCode(code), ...listArgumentPaths(args)];
}

export function listPathUses(command: SimpleCommand): PathUse[] {
  const { words, assignments, redirects, operands } = command;
  const program = findProgram(words.map(({ value }) => value));
  return [
    ...assignments.flatMap(({ name, value }) => (value ? listAssignedPaths(name, value) : [])),
    ...operands.map((word) => whole(word, 'argument')),
    ...(program ? listProgramPaths(command, program) : []),
    ...redirects.map(({ operator, target }) => whole(target, operator === '<' ? 'read' : 'write')),
  ];
}
