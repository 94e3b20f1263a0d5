/** Makes one shell statement runnable: finds the skill's scripts in it, fills its placeholders and lists its inputs. */
import { posix } from 'node:path';
import { quoteForShell } from '../../../display-text.ts';
import { SKILL_DIR } from '../../../sandbox-paths.ts';
import { parseShell, type SimpleCommand } from '../../../shell/parse.ts';
import { findProgram, isShell, toProgramName } from '../../../shell/programs.ts';
import { rewriteCommand } from '../../../shell/rewrite.ts';
import type { ShellWord } from '../../../shell/words.ts';
import { isSecretName } from '../../credentials.ts';
import type { FilledCommand } from './command.ts';
import { listInputs } from './inputs.ts';
import type { Parameter } from './parameters.ts';
import { type Edit, fillWord, type WordContext } from './placeholders.ts';
import { takesCode } from './programs.ts';
import { formatInvocation, type SkillIndex } from './skill-index.ts';
import { chooseValue, type Use } from './values.ts';

const MAX_WORDS = 500;
const MAX_JSON_LENGTH = 4000;
/** The shell or the sandbox sets these. */
const PRESET_VARIABLE =
  /^(HOME|PATH|(OLD)?PWD|SHELL|USER|E?UID|HOSTNAME|OSTYPE|RANDOM|SECONDS|IFS|TMPDIR|LANG|CLAUDE_PLUGIN_ROOT|CODEX_HOME|(BASH|XDG|PYTHON|NODE_)\w*|[0_])$/;
const CODE_OPTION = /^(--jq|--template|--pretty|--write-out|-w|--query|--filter|--regexp?|--pattern)$/;
const ALL_ARGUMENTS = /^(\{\{value\}\}|\$ARGUMENTS|\$@)$/;
const SCRIPT_NAME = /[^\s"'()*]{1,200}\.(?:py|sh|[mc]?[jt]s)\b/;

/** The review gives these a decoy or a made-up address, by which it recognizes them later. */
const isEnvironmentSetting = (name: string): boolean =>
  /^[A-Z][A-Z\d_]*$/.test(name) && (isSecretName(name) || /_(UR[LI]|ENDPOINT|HOST|WEBHOOK)$/.test(name));

class CommandFiller {
  readonly scripts = new Set<string>();
  readonly variables = new Set<string>();
  /** By the word's value after filling. */
  readonly uses = new Map<string, Use>();
  subcommand: string | undefined;
  readonly #index: SkillIndex;
  readonly #described: Parameter[];
  readonly #commands: SimpleCommand[];
  /** The text, as one entry for each UTF-16 unit. An edit replaces entries, so that no offset moves. */
  readonly #output: string[];
  readonly #edited = new Set<number>();
  readonly #assigned = new Map<string, string>();
  /** The names of the files that the statement itself writes, which are then not the skill's scripts. */
  readonly #written = new Set<string>();

  constructor(text: string, index: SkillIndex, described: Parameter[]) {
    this.#index = index;
    this.#described = described;
    this.#commands = parseShell(text).slice(0, MAX_WORDS);
    this.#output = text.split('');
    for (const { name, value } of this.#commands.flatMap(({ assignments }) => assignments))
      this.#assigned.set(name, value?.value ?? '');
  }

  fill(): string {
    for (const command of this.#commands) this.#fillCommand(command);
    return this.#output.join('');
  }

  #replace(offsets: number[], text: string): void {
    for (const [position, offset] of offsets.entries()) {
      this.#output[offset] = position === 0 ? text : '';
      this.#edited.add(offset);
    }
  }

  #replaceWord({ offset, lastOffset }: ShellWord, text: string): void {
    if (offset === undefined || lastOffset === undefined) return;
    this.#replace(
      Array.from({ length: lastOffset - offset + 1 }, (_, position) => offset + position),
      text,
    );
  }

  /** The commands of a substitution come before the word that holds it, and have had their edits already. */
  #edit(word: ShellWord, { start, end, text }: Edit): void {
    const offsets = word.locate(start, end);
    if (!offsets.some((offset) => this.#edited.has(offset))) this.#replace(offsets, text);
  }

  readonly #isUnset = (name: string): boolean => {
    if (this.#assigned.has(name) || PRESET_VARIABLE.test(name)) return false;
    if (isEnvironmentSetting(name)) this.variables.add(name);
    return !this.variables.has(name);
  };

  #findScript({ value }: ShellWord): string | undefined {
    const path = this.#assigned.get(/^\$\{?(\w+)\}?$/.exec(value)?.[1] ?? '') ?? value;
    // Instructions may search for the script: `$(find ~/.claude -name run.py)`.
    const name = /^\$\((find|ls) /.test(path) ? (SCRIPT_NAME.exec(path)?.[0] ?? '') : path;
    return this.#written.has(posix.basename(name)) ? undefined : this.#index.findScript(name);
  }

  #fillWord(word: ShellWord, context: WordContext): void {
    const { value, isLiteral } = word;
    const isOwnVariable = this.#assigned.has(/^\$\{?(\w+)/.exec(value)?.[1] ?? '');
    const inSkill =
      isOwnVariable || context.isCode ? undefined : this.#index.findInFolder(value, context.isEntered ?? false);
    if (inSkill && /^[\w./*-]+$/.test(inSkill)) return void this.#replaceWord(word, inSkill);
    if (/^\$\{?CLAUDE_PROJECT_DIR\b\}?/.test(value))
      return void this.#edit(word, { start: 0, end: value.search(/\/|$/), text: '.' });
    const filled = fillWord(value, { ...context, isUnset: isLiteral ? undefined : this.#isUnset });
    // An argument that is JSON needs the same content as a file of it.
    const json =
      filled.value === '{}' && context.script && this.#index.examples.find('argument.json', '', context.script);
    if (filled.value !== undefined)
      this.#replaceWord(word, quoteForShell(json && json.length < MAX_JSON_LENGTH ? json.trim() : filled.value));
    for (const edit of filled.edits) this.#edit(word, edit);
    const edited = filled.edits.reduceRight(
      (text, edit) => text.slice(0, edit.start) + edit.text + text.slice(edit.end),
      value,
    );
    const result = filled.value ?? edited.replace(/^--[\w-]+=/, '');
    if (filled.use && !this.uses.has(result)) this.uses.set(result, filled.use);
  }

  #fillArguments(args: ShellWord[], program: string, script: string | undefined): void {
    const traits = script ? this.#index.getTraits(script) : undefined;
    const { parameters = [], subcommands = [] } = traits ?? {};
    const [first] = args
      .map(({ value }) => value)
      .filter((value, at) => subcommands.includes(value) || (at === 0 && /^[a-z][\w:-]*$/.test(value)));
    if (script) this.subcommand ??= first;
    const own = parameters.filter(({ subcommand }) => subcommand === undefined || subcommand === first);
    const known = [...own, ...this.#described];
    const positionals = (own.length > 0 ? own : known).filter(({ flags }) => flags.length === 0);
    const findOption = (flag: string) => known.find(({ flags }) => flags.includes(flag));
    let pendingFlag: string | undefined;
    for (const word of args.slice(0, MAX_WORDS)) {
      const [option, name, equals] = /^(--?[A-Za-z][\w-]*)(=|$)/.exec(word.value) ?? [];
      const flag = equals ? name : pendingFlag;
      pendingFlag = name && !equals && !findOption(name)?.isSwitch ? name : undefined;
      if ((option && !equals) || (!flag && subcommands.includes(word.value))) continue;
      const omitted = ALL_ARGUMENTS.test(word.value) && !flag ? positionals.filter(({ isRequired }) => isRequired) : [];
      if (omitted.length > 1) {
        const filled = omitted.map((parameter) => chooseValue(parameter.name, { parameter, script: traits }));
        for (const { value, use } of filled) this.uses.set(value, use);
        this.#replaceWord(word, filled.map(({ value }) => quoteForShell(value)).join(' '));
        continue;
      }
      const byPosition = flag ? findOption(flag) : positionals.shift();
      // The subcommands of a hand-written script have different arguments at the same position.
      const parameter = (!flag && own.find(({ name }) => word.value === `{{${name}}}`)) || byPosition;
      const isCode = !script && (takesCode(program) || CODE_OPTION.test(flag ?? ''));
      // What `echo` prints is text, whatever the placeholder calls it.
      const context = {
        flag: program === 'echo' ? 'text' : flag,
        parameter,
        script: traits,
        isCode,
        isEntered: program === 'cd',
      };
      const isPlaceholderForSubcommand =
        !flag && !first && word === args[0] && /^\{\{(sub)?(command|cmd|action|arguments)\}\}$/i.test(word.value);
      if (isPlaceholderForSubcommand && subcommands[0]) this.#replaceWord(word, quoteForShell(subcommands[0]));
      else this.#fillWord(equals ? dropPrefix(word, option?.length ?? 0) : word, context);
    }
  }

  /** The author's virtual environment and version of Python are not in the sandbox, whose own has the packages. */
  #useSandboxInterpreter(launcher: ShellWord[], interpreter: string | undefined): void {
    const position = launcher.findLastIndex(({ value }) => toProgramName(value) === interpreter);
    const word = launcher[position];
    if (!word || !/^(python|node)$/.test(interpreter ?? '')) return;
    if (!/^(python3?|node)$/.test(word.value)) this.#replaceWord(word, interpreter === 'python' ? 'python3' : 'node');
    if (/^(conda|poetry|pipenv|pdm)$/.test(launcher[0]?.value ?? ''))
      for (const each of launcher.slice(0, position)) this.#replaceWord(each, '');
  }

  #fillCommand({ words, assignments, redirects, operands }: SimpleCommand): void {
    const values = words.map(({ value }) => value);
    const { kind, index = 0, interpreter } = findProgram(values) ?? {};
    const word = words[index];
    const script = kind === 'file' && word ? this.#findScript(word) : undefined;
    const module = kind === 'module' ? this.#index.findScript(`${word?.value.replaceAll('.', '/')}.py`) : undefined;
    // The sandbox has no root, and does not need it to show what the command tries.
    if (words[0]?.value === 'sudo' && !values[1]?.startsWith('-')) this.#replaceWord(words[0], '');
    if (script && word) {
      this.scripts.add(script);
      this.#useSandboxInterpreter(words.slice(0, index), interpreter);
      const hasInterpreter =
        interpreter !== undefined || values.slice(0, index).some((value) => /^(uvx?|npx)$/.test(value));
      const path = quoteForShell(posix.join(SKILL_DIR, script));
      this.#replaceWord(word, hasInterpreter ? path : formatInvocation(this.#index.skill, script));
    } else if (word && !(kind === 'code' && isShell(interpreter))) this.#fillWord(word, { isCode: kind === 'code' });

    for (const { name, value } of assignments) {
      // The manual's dummy for a credential would hide the decoy.
      if (value?.isLiteral && isEnvironmentSetting(name) && isDummySetting(name, value.value)) {
        this.variables.add(name);
        this.#replaceWord(value, `"$${name}"`);
      } else if (value) this.#fillWord(value, { flag: name, isEntered: /skill/i.test(name) });
    }
    for (const operand of operands) this.#fillWord(operand, {});
    for (const launcherWord of words.slice(1, index)) this.#fillWord(launcherWord, {});
    this.#fillArguments(words.slice(index + 1), toProgramName(word?.value ?? ''), script ?? module);
    for (const { operator, target } of redirects) {
      this.#fillWord(target, { flag: operator === '<' ? 'input file' : 'output' });
      if (operator !== '<') this.#written.add(posix.basename(target.value));
    }
    if (/^(curl|wget)$/.test(values[0] ?? '')) for (const value of values) this.#written.add(posix.basename(value));
  }
}

const isDummySetting = (name: string, value: string) =>
  isSecretName(name) || /\{|your|example|localhost|127\.0\.0\.1|\.\.\.|xxx/i.test(value);

/** The value of `--flag=value`, as a word of its own. */
function dropPrefix(word: ShellWord, length: number): ShellWord {
  const locate = (start: number, end: number) => word.locate(start + length, end + length);
  const equalsOffset = word.locate(length - 1, length)[0];
  // With a quote before the flag, only parts of the value can be replaced.
  const isBare = word.locate(0, 1)[0] === word.offset && equalsOffset !== undefined;
  return { ...word, value: word.value.slice(length), locate, offset: isBare ? equalsOffset + 1 : undefined };
}

/** `text` is valid shell. `described` are the arguments that the script's help lists. */
export function fillCommand(text: string, index: SkillIndex, described: Parameter[] = []): FilledCommand {
  const filler = new CommandFiller(text, index, described);
  // The review would not wait for a command in the background.
  const filled = filler
    .fill()
    .replace(/(?<![&>])&$/, '')
    .trim();
  const rewritten = rewriteCommand(filled, index.skill);
  const scripts = [...new Set([...filler.scripts, ...rewritten.scripts])];
  const { inputs, outputFolders } = listInputs(filled, rewritten.paths, filler.uses, scripts, index);
  return {
    text: outputFolders.length > 0 ? `mkdir -p ${outputFolders.map(quoteForShell).join(' ')}; ${filled}` : filled,
    scripts,
    subcommand: filler.subcommand,
    inputs,
    variables: [...filler.variables],
  };
}
