/** Decides which lines of a document's code are commands to run, and fills those in. */
import { posix } from 'node:path';
import { parseShell } from '../../../shell/parse.ts';
import { findProgram, toProgramName } from '../../../shell/programs.ts';
import { SHELL_LANGUAGE, type Snippet } from '../../static/protocol.ts';
import type { DocumentedCommand } from './command.ts';
import { EarlierLines } from './earlier-lines.ts';
import { fillCommand } from './fill.ts';
import { cannotRun, isCommonProgram, isNetworkClient } from './programs.ts';
import type { SkillIndex } from './skill-index.ts';
import { splitStatements } from './statements.ts';

/** An agent reads all of the `instructions`, a `linked` document if it needs to, and an `unlinked` one not at all. */
export type DocumentRole = 'instructions' | 'linked' | 'unlinked';

interface Call {
  words: string[];
  /** The first word's program, which may be an interpreter. */
  name: string;
  /** The file or the program that really runs. */
  target: string;
  /** The skill's script that `target` means. */
  script: string | undefined;
}

/** For each document. A manual of some other program may have hundreds, which would crowd out the skill's scripts. */
const MAX_OTHER_COMMANDS = 60;
/** In characters of the budget. */
const COST_OF_COMMAND = 50;
const PLAIN_TEXT = /^(|te?xt|plain(text)?)$/;
/** Authors also put commands in blocks that are marked as Python, Markdown or PowerShell. */
const MAY_RUN_SCRIPT = /^[ \t]{0,20}(?:(?:python3?|py|node|bash|uv run) \S|\S{1,200}\.(?:py|sh|[mc]?js) \S)/m;
/** The prose says what it stands for, as in `$PYTHON scripts/run.py`. */
const UNKNOWN_INTERPRETER = /^"?(?:\$\w+|\$?\{\{?[\w-]+\}\}?)"? (?=\S{1,300}\.(?:py|sh|[mc]?[jt]s)\b)/;
const PACKAGE_SCRIPT = /(?<=^|&& )(?:npm|pnpm|yarn|bun) (?:run )?([\w:-]+)(?: --(?= ))?/;
const INSTALL = /\b(pip3?|pipx|uv|npm|pnpm|yarn|bun) (install|add|i)\b/;
const ADDRESS = /:\/\/\w|\w@\w| [\w-]{1,63}\.[\w.-]{1,200} \d/;

/** Outside a shell block, a script's name is often only mentioned, or listed with a description. */
function isMention([call, ...others]: Call[], { language, isInline }: Snippet): boolean {
  if (!call?.script || call.words[0] !== call.target || others.length > 0) return false;
  const [, argument] = call.words;
  if (/^([-–—:→=]|--|->)$/.test(argument ?? '')) return true;
  return !SHELL_LANGUAGE.test(language) && (argument === undefined || (!isInline && !/[/.]/.test(call.target)));
}

export class ShellSnippetReader {
  readonly #index: SkillIndex;
  readonly #role: DocumentRole;
  readonly #earlier = new EarlierLines();
  /** The names of the files that earlier commands mention, and so may have created. */
  readonly #mentioned = new Set<string>();
  readonly #budget: { length: number };
  #othersLeft: number;

  /** Reading spends `budget`. */
  constructor(index: SkillIndex, role: DocumentRole, budget: { length: number }) {
    this.#role = role;
    this.#budget = budget;
    this.#index = index;
    this.#othersLeft = role === 'unlinked' ? 0 : MAX_OTHER_COMMANDS;
  }

  /** Spells out a program that is a variable, a placeholder, or a script of the skill's package.json. */
  #expandProgram(text: string): string {
    return this.#earlier
      .expandProgram(text)
      .replace(UNKNOWN_INTERPRETER, (name) => (/bun/i.test(name) ? 'npx -y bun ' : ''))
      .replace(PACKAGE_SCRIPT, (written, name) => {
        const command = this.#index.findPackageScript(name);
        return command && this.#listCalls(command).some(({ script }) => script) ? command : written;
      });
  }

  #listCalls(text: string): Call[] {
    return parseShell(text).flatMap((command) => {
      const words = command.words.map(({ value }) => value);
      const program = findProgram(words);
      const target = program?.kind === 'file' ? (words[program.index] ?? '') : '';
      const name = toProgramName(words[words[0] === 'sudo' ? 1 : 0] ?? '');
      return program ? { words, name, target, script: target ? this.#index.findScript(target) : undefined } : [];
    });
  }

  /** Whether a statement is worth running even if it starts none of the skill's scripts. */
  #isOtherCommand(text: string, calls: Call[], hasPrompt: boolean, snippet: Snippet): boolean {
    const [first] = calls;
    if (snippet.language === '!') return true;
    if (!first || snippet.isQuotedExample || this.#othersLeft <= 0) return false;
    const isUseless = ({ name, target, words }: Call) =>
      // Reference pages name many large packages that the skill itself never needs.
      (this.#role !== 'instructions' && INSTALL.test(words.slice(0, 4).join(' '))) ||
      cannotRun(name) ||
      (name === 'echo' && !/[>$]/.test(text)) ||
      // A script of the user's project, which the review does not have.
      (/\.\w{1,4}$/.test(target) &&
        !/^\/(usr|bin)|:\/\/|@/.test(target) &&
        !this.#mentioned.has(posix.basename(target)));
    // A slash command is for the agent, `name = value` is configuration, and a comma belongs to a list.
    if (
      calls.every(isUseless) ||
      /^\/[\w:-]+$/.test(first.words[0] ?? '') ||
      first.words[1] === '=' ||
      first.words[1]?.endsWith(',')
    )
      return false;
    // Prose also mentions commands that nobody is meant to run, such as `rm -rf`.
    if (snippet.isInline) return calls.some(({ name }) => isNetworkClient(name)) && ADDRESS.test(text);
    if (SHELL_LANGUAGE.test(snippet.language)) return true;
    return PLAIN_TEXT.test(snippet.language) && (hasPrompt || (isCommonProgram(first.name) && / -|[/|$]/.test(text)));
  }

  *read(snippet: Snippet): Generator<Omit<DocumentedCommand, 'file'>> {
    const { code, language, isInline } = snippet;
    if (!SHELL_LANGUAGE.test(language) && !PLAIN_TEXT.test(language) && !MAY_RUN_SCRIPT.test(code)) return;
    this.#budget.length -= code.length;
    const earlier = this.#earlier;
    earlier.startBlock();
    // A table escapes its pipes, and Windows has its own marks for a continued line.
    const block = isInline ? code.replaceAll('\\|', '|').replaceAll('\n', ' ') : code.replace(/ [`^]$/gm, ' \\');
    for (const { written, line, hasPrompt, ...statement } of splitStatements(block)) {
      if (this.#budget.length < 0) return;
      const variants = statement.variants.map((variant) => this.#expandProgram(variant));
      const [simplest = ''] = variants;
      const calls = this.#listCalls(simplest);
      const script = calls.find((call) => call.script)?.script;
      const isCommand = this.#isOtherCommand(simplest, calls, hasPrompt, snippet);
      // A variable or `python -m` may also lead to a script, which only filling shows.
      const mayRun = isCommand || script !== undefined || /\$|-m /.test(simplest);
      const used = script ? this.#index.getTraits(script).constants : undefined;
      const chosen = mayRun && !isMention(calls, snippet) ? variants.slice(0, script ? undefined : 1) : [];
      const texts = chosen.map((variant) => earlier.prependTo(variant, used));
      if (earlier.record(simplest)) continue;
      for (const text of texts) {
        this.#budget.length -= text.length + COST_OF_COMMAND;
        if (this.#budget.length < 0) return;
        const filled = fillCommand(text, this.#index);
        if (filled.scripts.length === 0 && !isCommand) continue;
        if (filled.scripts.length === 0) this.#othersLeft--;
        for (const name of simplest.split(/[^\w.-]+/)) this.#mentioned.add(name);
        yield { ...filled, written, line: snippet.line + line, isAutomatic: language === '!' };
      }
    }
  }
}
