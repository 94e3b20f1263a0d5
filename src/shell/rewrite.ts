/**
 * Rewrites a command from a skill's instructions so that it runs in the sandbox, where the skill is at /skill and the
 * working directory holds only the user's files. Only the start of a path is ever replaced, so quoting stays as it is.
 */
import { posix } from 'node:path';
import { HARD_LIMITS } from '../hard-limits.ts';
import { formatPathList } from '../paths.ts';
import { SKILL_DIR } from '../sandbox-paths.ts';
import type { RunnableSkill } from '../skill/skill.ts';
import { maskAnglePlaceholders } from './folder-aliases.ts';
import { parseShell, type Shell, type SimpleCommand } from './parse.ts';
import { PathResolver, PLAIN_PATH, type Resolution } from './path-resolver.ts';
import { listPathUses, type PathUse, type Role } from './path-roles.ts';
import { findProgram, type Program } from './programs.ts';
import { UserFiles } from './user-files.ts';
import type { ShellWord } from './words.ts';

/** A word that may be a path, as the sandbox will see it. `cwd` is undefined if only the run can tell it. */
export interface NamedPath {
  path: string;
  role: Role;
  cwd: string | undefined;
}

export interface RewrittenCommand {
  command: string;
  /** The skill's files that the command names, as keys of its snapshot. */
  files: string[];
  /** Those of `files` that it runs or sources, including a module after `python -m`. */
  scripts: string[];
  paths: NamedPath[];
  warnings: string[];
}

export interface CommandContext {
  user?: UserFiles;
  /** The variables that the policy sets. */
  env?: Record<string, string>;
}

/** What is known of a shell before a command. A value is undefined if only the run can tell it. */
interface ShellState {
  cwd: string | undefined;
  previousCwd?: string;
  variables: Map<string, string | undefined>;
}

const RESOURCE = /^(\.\/)?(references|assets|templates)\/[\w./-]+$/;
const LEADING_VARIABLE = /^\$(?:(\w+)|\{(\w+)\})/;
/** Only this many variables are followed, because every subshell gets a copy. */
const MAX_VARIABLES = 100;
/** Resolving a path costs its length for each of its segments, and a short variable can stand for a long path. */
const MAX_RESOLVING_COST = 4_000_000;

class Rewriter {
  readonly files = new Set<string>();
  readonly scripts = new Set<string>();
  readonly paths: NamedPath[] = [];
  readonly resolver: PathResolver;
  /** The text, as one entry for each UTF-16 unit. An edit replaces entries, so that no offset moves. */
  readonly #output: string[];
  readonly #text: string;
  readonly #skill: RunnableSkill;
  readonly #states = new Map<Shell, ShellState>();
  readonly #startDir: string;
  readonly #env: Record<string, string>;
  /** The path of the skill's script that the text is from. Undefined for a call's command. */
  readonly #script: string | undefined;
  #cost = 0;

  constructor(
    text: string,
    skill: RunnableSkill,
    { user = new UserFiles(), env = {} }: CommandContext,
    script?: string,
  ) {
    this.resolver = new PathResolver(skill, user);
    this.#startDir = user.cwd;
    this.#output = text.split('');
    this.#text = text;
    this.#skill = skill;
    this.#env = env;
    this.#script = script;
  }

  rewrite(): string {
    const commands = parseShell(maskAnglePlaceholders(this.#text, this.resolver.folder.names));
    for (const command of commands) this.#rewriteCommand(command);
    return this.#output.join('');
  }

  #getState(shell: Shell): ShellState {
    let state = this.#states.get(shell);
    if (!state) {
      const inherited = shell.parent && this.#getState(shell.parent);
      state = {
        cwd: this.#startDir,
        ...inherited,
        variables: new Map(inherited?.variables ?? Object.entries(this.#env)),
      };
      this.#states.set(shell, state);
    }
    return state;
  }

  #insert(offset: number | undefined, text: string): void {
    if (offset !== undefined) this.#output[offset] = text + this.#text[offset];
  }

  #rewriteCommand(command: SimpleCommand): void {
    const { words, assignments, isConditional, shell } = command;
    const state = this.#getState(shell);
    const values = words.map(({ value }) => value);
    const changesDir = values[0] === 'cd' || values[0] === 'pushd';
    // A directory that the command enters must be known before the run, to resolve the paths that follow.
    const mayDefer = (this.resolver.hasRunProgram || this.#script !== undefined) && !changesDir;
    const paths = new Map<ShellWord, string | undefined>();
    for (const use of listPathUses(command)) {
      const path = this.#rewritePath(use, state, mayDefer);
      if (path !== undefined) this.paths.push({ path, role: use.role, cwd: state.cwd });
      if (use.end - use.start === use.word.value.length) paths.set(use.word, path);
    }

    const program = findProgram(values);
    if (this.#script === undefined) this.#keepModulesImportable(command, program, state);
    if (this.#script === undefined && program) this.#useProjectTool(words, program, state);
    if (words.length === 0 || /^(export|local|declare|readonly|read)$/.test(values[0] ?? '')) {
      for (const { name, value } of assignments)
        if (state.variables.size < MAX_VARIABLES || state.variables.has(name))
          state.variables.set(name, value && !isConditional ? paths.get(value) : undefined);
    } else if (changesDir || values[0] === 'popd') {
      const [target] = words.slice(1).flatMap((word) => paths.get(word) ?? []);
      const isKnown = target !== undefined && !/^~|[$`]/.test(target) && (state.cwd || target.startsWith('/'));
      const goesBack = !changesDir || values[1] === '-';
      const cwd = goesBack ? state.previousCwd : isKnown ? posix.resolve(state.cwd ?? '/', target) : undefined;
      state.previousCwd = state.cwd;
      state.cwd = cwd && cwd.length <= HARD_LIMITS.pathBytes ? cwd : undefined;
    } else this.resolver.hasRunProgram = true;
  }

  /** Instructions assume that the project's virtual environment is active, as it would be in the user's shell. */
  #useProjectTool(words: ShellWord[], { kind, index, interpreter }: Program, { cwd }: ShellState): void {
    const isModule = kind === 'module' && /^python3?$/.test(words[index - 2]?.value ?? '');
    const word = isModule ? words[index - 2] : kind === 'file' && !interpreter ? words[index] : undefined;
    // Another launcher, such as `uv run`, chooses the environment itself.
    if (!word || (word !== words[0] && !/^(env|time|timeout)$/.test(words[0]?.value ?? ''))) return;
    const binDir = this.resolver.findProjectTool(words[index]?.value ?? '', cwd);
    if (binDir && word.offset !== undefined && this.#output[word.offset]?.length === 1)
      this.#insert(word.offset, binDir);
  }

  #keepModulesImportable({ words, assignments }: SimpleCommand, program: Program | undefined, state: ShellState): void {
    const prepend = (offset: number | undefined, text: string) => {
      if (offset !== undefined) this.#output[offset] = text + this.#output[offset];
    };
    // The sandbox's own PYTHONPATH leads to the installed packages, so a command may only add to it.
    for (const { name, value } of assignments) {
      if (name === 'PYTHONPATH' && value?.value && value.lastOffset !== undefined && !value.value.includes(name))
        this.#output[value.lastOffset] += ':$PYTHONPATH';
    }
    const name = program?.kind === 'module' ? words[program.index]?.value : undefined;
    const module = name && this.resolver.resolveModule(name, state.cwd);
    if (!program || !module) return;
    this.#record([module.file], true);
    if (!PLAIN_PATH.test(module.dir) || module.dir === state.cwd) return;
    // Python looks in the working directory first, unless it gets -P.
    if (module.isShadowed) prepend(words[program.index - 1]?.offset, '-P ');
    prepend(words[0]?.offset, `PYTHONPATH=${module.dir}:$PYTHONPATH `);
  }

  /** A script may inspect the user's project, so only a script that it starts, or a resource, is the skill's. */
  #appliesToScript({ length, matches }: Resolution, path: string, { word, role }: PathUse, cwd: string | undefined) {
    if (role === 'read')
      return cwd === this.#startDir && RESOURCE.test(word.value) && this.#skill.snapshot.files.has(matches[0] ?? '');
    const isRelative = cwd === this.#startDir && /^(\.\/)?scripts\//.test(path);
    const isSkills = isRelative
      ? !this.resolver.shadowedPaths.has(posix.normalize(path))
      : /skills\//.test(path.slice(0, length));
    return role === 'run' && isSkills && matches.length === 1 && matches[0] !== this.#script;
  }

  #record(paths: string[], isRun: boolean): void {
    for (const path of paths.filter((match) => this.#skill.snapshot.files.has(match))) {
      this.files.add(path);
      if (isRun) this.scripts.add(path);
    }
  }

  /** Returns the path as the sandbox will see it, or undefined if that is unknown. */
  #rewritePath(use: PathUse, state: ShellState, mayDefer: boolean): string | undefined {
    const { word, start, end, role } = use;
    if (end - start > HARD_LIMITS.pathBytes) return undefined;
    const typed = word.value.slice(start, end);
    const [variable = '', bare, braced] = LEADING_VARIABLE.exec(typed) ?? [];
    const name = bare ?? braced ?? '';
    const value = state.variables.get(name);
    const path = value === undefined ? typed : value + typed.slice(variable.length);
    if (path.length > HARD_LIMITS.pathBytes || this.#cost > MAX_RESOLVING_COST) return undefined;
    const fullPath = `${state.cwd}/${path}`;
    this.#cost += fullPath.length * fullPath.split('/').length;
    const resolution = this.resolver.resolve(path, role, state.cwd);
    if (!resolution || (this.#script !== undefined && !this.#appliesToScript(resolution, path, use, state.cwd)))
      return path;
    this.#record(resolution.matches, role === 'run');
    const resolved = resolution.prefix + path.slice(resolution.length);
    // The command's own variable may hold anything, unless it is only a part of the path, as in `$ROOT/skills/a`.
    const isOpaque = value === undefined && state.variables.has(name) && resolution.length === variable.length;
    // A variable is replaced whole or not at all.
    const length = resolution.length === 0 ? 0 : Math.max(resolution.length, value?.length ?? 0);
    const prefix = this.resolver.toPlainPath(resolution.prefix + path.slice(resolution.length, length));
    if (resolved === path || isOpaque || prefix === undefined) return path;

    const offsets = word.locate(start, start + (length === 0 ? 1 : length + typed.length - path.length));
    if (resolution.isFallback && mayDefer && start === 0 && typed === path && PLAIN_PATH.test(path))
      this.#insert(word.offset, `$([ -e ${path} ] || echo ${prefix})`);
    else if (length === 0) this.#insert(offsets[0], prefix);
    else for (const [index, offset] of offsets.entries()) this.#output[offset] = index === 0 ? prefix : '';
    return resolved;
  }
}

/** For a shell script of the skill that starts another one as its instructions would: `bash scripts/other.sh`. */
export function rewriteScript(
  path: string,
  text: string,
  skill: RunnableSkill,
  context: CommandContext,
): Pick<RewrittenCommand, 'command' | 'scripts'> {
  const rewriter = new Rewriter(text, skill, context, path);
  return { command: rewriter.rewrite(), scripts: [...rewriter.scripts] };
}

export function rewriteCommand(text: string, skill: RunnableSkill, context: CommandContext = {}): RewrittenCommand {
  // A command that was copied from a file with Windows line endings has them on every line.
  const rewriter = new Rewriter(/(?<!\r)\n/.test(text) ? text : text.replaceAll('\r\n', '\n'), skill, context);
  // An agent fills in `{baseDir}` before the shell sees the command, so that happens in any text.
  const command = rewriter.rewrite().replace(/(?<!\$)\{baseDir\}/g, SKILL_DIR);
  const { files, scripts, paths, resolver } = rewriter;
  const outputDirs = [...resolver.outputDirs].filter((dir) => PLAIN_PATH.test(dir));
  const shadowed = [...resolver.shadowedPaths];
  const [others, other] = context.user?.workspace
    ? ['the project', "the project's"]
    : ['the input files', 'the input file'];
  const warning = `Both the skill and ${others} have ${formatPathList(shadowed)}. The command used the skill's. To name ${other}, write $PWD/ before its path.`;
  return {
    command: outputDirs.length > 0 ? `mkdir -p -- ${outputDirs.join(' ')}; ${command}` : command,
    files: [...files],
    scripts: [...scripts],
    paths,
    warnings: shadowed.length > 0 ? [warning] : [],
  };
}
