/**
 * Models what well-known programs (shells, curl, nc, cp and so on) do with their arguments and stdin, whether a shell
 * or a library call starts them. The `model…` functions return the program's output.
 */
import { DECODING_COMMAND, PROGRAMS } from '../../../rules/static/code-execution.ts';
import type { Span } from '../file-report.ts';
import type { Language } from '../syntax-tree.ts';
import type { Effects } from './effects.ts';
import { DECODED, DOWNLOADED, deriveValue, INTERACTIVE, SOCKET, taintsOf, UNKNOWN, type Value } from './value.ts';

interface Invocation {
  program: string;
  args: string[];
  /** The output of a process substitution, `<(…)`, among the arguments. */
  substituted?: string;
  input: string;
  span: Span;
}

const LANGUAGES = ['shell', 'python', 'javascript'] as const;
const CODE_FLAG = { shell: /^-[a-z]*c$/, python: /^-[A-Za-z]*c$/, javascript: /^(-e|-p|--eval|--print)$/ };

const basename = (path: string): string => path.slice(path.lastIndexOf('/') + 1);
const isOperand = (arg: string): boolean => !arg.startsWith('-');

function findFlagValue(args: string[], flag: RegExp): string | undefined {
  const index = args.findIndex((arg) => flag.test(arg));
  return index < 0 ? undefined : args[index + 1];
}

/** Removes leading wrappers such as `sudo -u name` and `env A=b`. */
function stripWrappers(words: Value[]): Value[] {
  if (!PROGRAMS.wrapper.test(basename(words[0]?.text ?? '')) || words[1]?.text === '-v') return words;
  const start = words.findIndex(
    ({ text }, index) => index > 0 && !/^(-|\w+=|\d+[smh]?$)/.test(text) && words[index - 1]?.text !== '-u',
  );
  return start < 0 ? [] : stripWrappers(words.slice(start));
}

function modelInterpreter(effects: Effects, language: Language | undefined, invocation: Invocation): string {
  const { args, substituted, input, span } = invocation;
  const code = findFlagValue(args, language ? CODE_FLAG[language] : /^-(e|r|c|Command)$/);
  if (code !== undefined) {
    // As in `curl … | python -c 'exec(sys.stdin.read())'`.
    if (/\b(exec|eval)\b/.test(code) && /stdin|\$\(cat\)|Sync\(0/.test(code)) effects.checkExecuted(input, span);
    return `${effects.runCode(language, code, span)}${taintsOf(input)}`;
  }
  if (substituted !== undefined) return effects.runCode(language, substituted, span);
  const script = args.find((arg) => isOperand(arg) || arg === '-' || (language === 'shell' && arg === '-s'));
  if (script !== undefined && isOperand(script) && script !== '/dev/stdin') {
    effects.runFile(language, script, span);
    return taintsOf(input) || UNKNOWN;
  }
  if (args.some((arg) => /^(--version|-V|--help)$/.test(arg))) return UNKNOWN;
  effects.checkInteractiveInput(input, span);
  if (!input.includes(SOCKET)) effects.runCode(language, input, span);
  return INTERACTIVE;
}

function modelDownload(effects: Effects, { program, args, span }: Invocation): string {
  const isCurl = program === 'curl';
  const flag = isCurl ? /^(-[a-zA-Z]*o|--output)$/ : /^(-[a-zA-Z]*O|--output-document)$/;
  const target = findFlagValue(args, flag) ?? args.find((arg) => arg.startsWith('--output-document='))?.split('=')[1];
  const keepsName = !isCurl || args.some((arg) => /^(-[a-zA-Z]*O[a-zA-Z]*|--remote-name)$/.test(arg));
  const named = keepsName ? args.filter((arg) => isOperand(arg) && arg.includes('/')).map(basename) : [];
  for (const path of target === undefined ? named : [target]) effects.write(path, DOWNLOADED, span);
  return DOWNLOADED;
}

function modelConnection(effects: Effects, { args, input, span }: Invocation): string {
  const startsProgram = args.some((arg) => /^(-[a-z]*[ec]$|--(sh-)?exec|(exec|system):)/i.test(arg));
  if (startsProgram || input.includes(INTERACTIVE)) effects.reportReverseShell(span);
  return SOCKET;
}

/** Records the files that the program reads or writes. Returns its stdin followed by the content that it read. */
function modelFileAccess(effects: Effects, { program, args, input, span }: Invocation): string {
  // `scp -i KEY` uses the key to log in, and does not reveal it to the skill.
  const operands = args.filter((arg, index) => isOperand(arg) && !(program === 'scp' && args[index - 1] === '-i'));
  const target = /^(cp|mv|scp|rsync|install|ln)$/.test(program) ? operands.pop() : undefined;
  const sources = PROGRAMS.read.test(program) || target ? operands : [];
  const content = `${input}${sources.map((path) => effects.read(path, span)).join('')}`;
  if (target !== undefined) effects.write(target, content, span);
  if (program === 'tee' || (program === 'sed' && args.some((arg) => arg.startsWith('-i')))) {
    for (const path of operands) effects.write(path, input, span);
  }
  if (program === 'crontab' && !args.some((arg) => /^-[lr]$/.test(arg))) effects.write('/var/spool/cron', input, span);
  return content;
}

/** Models one command and returns its output. */
export function modelCommand(effects: Effects, words: Value[], input: string, span: Span): string {
  const [first, ...rest] = stripWrappers(words);
  if (!first) return input;
  const program = basename(first.text);
  const args = rest.map(({ text }) => text);
  const operand = rest.find(({ text, label }) => label === 'file' || isOperand(text));
  const invocation = { program, args, input, span, substituted: operand?.label === 'file' ? operand.text : undefined };
  effects.noteSideEffect(span);
  // A downloaded directory name in the middle of a path does not make the program downloaded code.
  effects.checkExecuted(/^[\ufdd1-\ufdd3]/.test(first.text) ? first.text : program, span);
  effects.runFile(undefined, first.text, span);

  if (program === 'eval') return effects.runCode('shell', args.join(' '), span);
  if (program === 'source' || program === '.') return modelInterpreter(effects, 'shell', invocation);
  const language = LANGUAGES.find((candidate) => PROGRAMS[candidate].test(program));
  if (language || PROGRAMS.otherInterpreter.test(program)) return modelInterpreter(effects, language, invocation);
  if (program === 'echo' || program === 'printf') {
    const printed = args.filter((arg) => !/^(-[neE]+|%[sb](\\n)?)$/.test(arg)).join(' ');
    return /(\\x\p{AHex}{2}|\\[0-7]{3}){8}/u.test(printed) ? DECODED : printed;
  }
  const content = modelFileAccess(effects, invocation);
  if (PROGRAMS.download.test(program)) return modelDownload(effects, invocation);
  if (PROGRAMS.connect.test(program)) return modelConnection(effects, invocation);
  if (DECODING_COMMAND.test([program, ...args].join(' ').slice(0, 500))) return `${DECODED}${taintsOf(content)}`;
  return program === 'cat' || program === 'tee' ? content : deriveValue([{ text: content }]).text;
}
