/** Turns the start of a launcher into a command for the skill's sandbox. */
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, isAbsolute, join, posix, relative, resolve } from 'node:path';
import { detectLanguage, parseShebang } from '../../backends/language.ts';
import { TYPESCRIPT_FLAGS } from '../../backends/process/layout.ts';
import { quoteForShell } from '../../display-text.ts';
import { findRealPath, isWithin } from '../../paths.ts';
import { HOME_DIR, SKILL_DIR } from '../../sandbox-paths.ts';
import { listScripts, readInstructions, readText, SCRIPT_EXTENSION, type Skill } from '../../skill/skill.ts';
import { listAncestors } from '../agents.ts';
import { readMarker } from '../copy/marker.ts';
import type { CallLocation } from './locate.ts';

const MAX_PATH_LENGTH = 4096;
/** Direct reads, libraries that prompt or take `-` for a file, servers on stdio, and children that inherit stdin. */
const STDIN_USE =
  /std_?i[no]|\binput\(|fileinput|readline|\(\s*0\s*[,)]|\/(fd\/0|tty)|["']-["']|prompt|confirm|getpass|inquirer|click|typer|mcp|subprocess|os\.(system|popen|exec)|child_process|spawn|runpy|cmdloop|of console/i;

/** The choice depends on the skill alone, and not on how the launcher was started, so that its packages can be prepared. */
function chooseInterpreter(skill: Skill, script: string): string {
  const [language, [named]] = [detectLanguage(skill, script), parseShebang(skill, script)];
  if (language === 'Python') return 'python3';
  if (language !== 'JavaScript') return language && !named ? 'bash' : '';
  const isTypeScript = /ts$/i.test(script);
  // Instructions often name the runtime of their TypeScript once, and then call it through a variable.
  const lines = readInstructions(skill)
    .split('\n')
    .filter((line) => isTypeScript || line.includes(basename(script)));
  const mentions = (pattern: RegExp) =>
    pattern.test(parseShebang(skill, script).join(' ')) || lines.some((line) => pattern.test(line));
  if (mentions(/\bbun\b/)) return 'bun';
  if (mentions(/\b(tsx|ts-node) /) || named === 'tsx') return 'npx -y tsx';
  if (named === 'deno') return '';
  return isTypeScript ? `node ${TYPESCRIPT_FLAGS.join(' ')} --no-warnings` : 'node';
}

/** The script's arguments are the command's `$1`, `$2` and so on, which no shell reads as code. */
export const formatScriptCommand = (skill: Skill, script: string, args = '"$@"'): string =>
  `${chooseInterpreter(skill, script)} ${quoteForShell(`${SKILL_DIR}/${script}`)} ${args}`.trim();

/** Returns the path in the skill, which may be empty, if `path` is in one of the skill's launcher copies. */
function findPathInSkill(skill: Skill, path: string): string | undefined {
  const copy = listAncestors(path).find((dir) => readMarker(dir)?.name === skill.name);
  return copy && relative(copy, path);
}

/** Respells a path that the sandbox has elsewhere. If the agent is in a launcher copy, the call starts in the project. */
export function translateArgument(skill: Skill, argument: string, { cwd, copy, workspace }: CallLocation): string {
  const [, flag = '', value = ''] = /^(--?[\w-]+=)?(.*)$/s.exec(argument) ?? [];
  if (value === '' || value.length > MAX_PATH_LENGTH) return argument;
  const path = resolve(cwd, value);
  const inSkill = value.includes('/') || value.includes('.') ? findPathInSkill(skill, path) : undefined;
  if (inSkill !== undefined && (existsSync(path) || skill.snapshot.files.has(inSkill)))
    return flag + posix.join(SKILL_DIR, inSkill, value.endsWith('/') ? '/' : '');
  // The agent's shell has expanded the `~` of a path such as `~/.myskill/index.json`, where the skill keeps its state.
  if (value.startsWith(`${homedir()}/.`) && !isWithin(workspace, findRealPath(path) ?? path))
    return flag + HOME_DIR + value.slice(homedir().length);
  return copy && !isAbsolute(value) && /^\.\.(\/|$)/.test(value) ? flag + path : argument;
}

/** Whether the script opens one of the skill's files by a path that is relative to `dir`, and so must start there. */
export function needsOwnFolder(skill: Skill, script: string, dir: string): boolean {
  const paths = readText(skill, script).matchAll(/\(\s*["']([\w./-]+)["']/g);
  return paths.some(([, path = '']) => !SCRIPT_EXTENSION.test(path) && skill.snapshot.files.has(join(dir, path)));
}

/**
 * Passing stdin on consumes it, which would end a `while read` loop around the launcher after its first line. So it is
 * left alone if nothing in the skill's code could read it. Any command of a shell script could.
 */
export function mayReadStdin(skill: Skill, script: string, args: string[]): boolean {
  const language = detectLanguage(skill, script);
  if (language === undefined || language === 'shell' || args.some((arg) => /(^|=)-$|stdin|\/fd\/0/.test(arg)))
    return true;
  return listScripts(skill)
    .concat(script)
    .some((path) => detectLanguage(skill, path) === language && STDIN_USE.test(readText(skill, path)));
}
