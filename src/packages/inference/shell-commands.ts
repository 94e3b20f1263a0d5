/** Lists the commands of shell text with the values of their words, as far as those can be known without running it. */
import { parseShell } from '../../shell/parse.ts';
import type { ShellWord } from '../../shell/words.ts';

/** Stands for the value of an expansion that is known only when the command runs. */
export const UNKNOWN = '\0';

export interface ShellCommand {
  words: string[];
  /** The text of its here-document, or else what the command before it printed, which a pipe may bring to it. */
  stdin?: string;
  inputFile?: string;
  /** The file that it writes, if the shell text holds that file's content. */
  output?: { path: string; text: string };
  /** It may not run, or its failure is expected. */
  isConditional: boolean;
}

const MAX_WORD_LENGTH = 1000;
const MAX_WORDS = 200;
const VARIABLE = /\$(\w+)|\$\{(\w+)(?::?[-=]([^${}]*))?\}/g;
const TESTS = new Set(['[', 'test', 'command', 'which', 'type', 'hash']);

function getPrintedText([program, ...args]: string[], stdin: string | undefined): string | undefined {
  if (program === 'echo' || program === 'printf') return args.at(-1)?.replaceAll('\\n', '\n');
  return program === 'tee' || (program === 'cat' && args.length === 0) ? stdin : undefined;
}

/** `args` are the values of `$1`, `$2` and so on. */
export function* listShellCommands(text: string, args: string[]): Generator<ShellCommand> {
  const variables = new Map(args.map((value, index) => [String(index + 1), value.slice(0, MAX_WORD_LENGTH)]));
  function expand({ value, isLiteral }: ShellWord): string {
    // A word with a line break or of this length is code, and is read as it is written.
    if (isLiteral || value.length > MAX_WORD_LENGTH || value.includes('\n')) return value;
    return value
      .replace(VARIABLE, (_, bare, braced, fallback) => variables.get(bare ?? braced) ?? fallback ?? UNKNOWN)
      .replace(/(?:\$[({]|`)(?:.*[)}`])?/, UNKNOWN)
      .slice(-MAX_WORD_LENGTH);
  }
  function expandToWords(word: ShellWord): string[] {
    if (word.value === '$@') return args.slice(0, MAX_WORDS);
    // A variable may hold several words, as in `$PIP install $PACKAGES`.
    return /^\$\{?\w+\}?$/.test(word.value) ? expand(word).split(' ', MAX_WORDS) : [expand(word)];
  }

  let [printed, followsTest, mayHaveExited]: [string | undefined, boolean, boolean] = [undefined, false, false];
  for (const command of parseShell(text.replaceAll('\r\n', '\n'))) {
    const words = command.words.slice(0, MAX_WORDS).flatMap(expandToWords).slice(0, MAX_WORDS);
    for (const { name, value } of command.assignments)
      variables.set(name, value ? expand(value).slice(-MAX_WORD_LENGTH) : UNKNOWN);
    const findTarget = (operator: string) => {
      const target = command.redirects.find((each) => each.operator === operator)?.target;
      return target && expand(target);
    };
    const stdin: string | undefined = command.stdin?.value ?? printed;
    printed = getPrintedText(words, stdin);
    const path = words[0] === 'tee' ? words.at(-1) : findTarget('>');
    const output = path && printed ? { path, text: printed } : undefined;
    const isConditional = command.isConditional || followsTest || mayHaveExited;
    yield { words, stdin, inputFile: findTarget('<'), output, isConditional };
    followsTest = !command.isConditional && TESTS.has(words[0] ?? '');
    mayHaveExited ||= words[0] === 'exit' && (words[1] ?? '0') === '0';
  }
}
