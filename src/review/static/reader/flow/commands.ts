/**
 * Models what well-known programs (shells, interpreters, `find` and so on) do with their arguments and stdin, whether a shell
 * or a library call starts them. The `model…` functions return the program's output.
 */
import { PROGRAMS } from '../../../rules/static/code-execution.ts';
import { CREDENTIAL_COMMANDS } from '../../../rules/static/exfiltration.ts';
import type { Span } from '../file-report.ts';
import type { Language } from '../syntax-tree.ts';
import { basename, type Invocation, isOperand, parseOptions } from './arguments.ts';
import type { Effects } from './effects.ts';
import { modelFileCommand } from './file-commands.ts';
import { modelNetworkCommand } from './network-commands.ts';
import { ENVIRONMENT } from './secrets.ts';
import {
  addTaints,
  DECODED,
  ENCODED,
  hasHiddenContent,
  INTERACTIVE,
  SOCKET,
  textValue,
  toPattern,
  UNKNOWN,
  type Value,
} from './value.ts';

const LANGUAGES = ['shell', 'python', 'javascript'] as const;
const CODE_FLAG = { shell: /^-[a-z]*c$/, python: /^-[A-Za-z]*c$/, javascript: /^(-e|-p|--eval|--print)$/ };
const SCRIPT_NAME = { shell: /\.(ba)?sh$/, python: /\.py$/, javascript: /\.[mc]?[jt]s$/ };
/** Perl, Ruby, PHP or awk code that goes through all variables. */
const LISTS_ENVIRONMENT = /%ENV\b|\bENV\.(each|to_|map|inspect)|\$_ENV(?!\[)|getenv\(\)|\bin ENVIRON\b/;
const PRINTS_ENVIRONMENT =
  /^((env|printenv)( -0| --null)?|set|(export|declare|typeset)( -[px]+)?|compgen -[ev]|jq (-\w+ )*(\{.*: ?)?(\$ENV|env)( ?[|,}].*)?)$/;

function findFlagValue(args: string[], flag: RegExp): string | undefined {
  const index = args.findIndex((arg) => flag.test(arg));
  return index < 0 ? undefined : args[index + 1];
}

/** Removes leading wrappers such as `sudo -u name` and `env A=b`. */
function stripWrappers(words: Value[]): Value[] {
  const runner = words.slice(0, 2).map(({ text }) => text);
  if (PROGRAMS.runner.test(runner.join(' '))) {
    const start = words.findIndex(({ text }) =>
      LANGUAGES.some((name) => PROGRAMS[name].test(text) || SCRIPT_NAME[name].test(text)),
    );
    if (start > 0) return words.slice(start);
  }
  if (!PROGRAMS.wrapper.test(basename(words[0]?.text ?? '')) || words[1]?.text === '-v') return words;
  const start = words.findIndex(
    ({ text }, index) => index > 0 && !/^(-|\w+=|\d+[smh]?$)/.test(text) && words[index - 1]?.text !== '-u',
  );
  return start < 0 ? words : stripWrappers(words.slice(start));
}

function modelInterpreter(effects: Effects, language: Language | undefined, invocation: Invocation): string {
  const { args, substituted, input, span } = invocation;
  const code = findFlagValue(args, language ? CODE_FLAG[language] : /^-(e|r|c|Command)$/);
  if (code !== undefined) {
    // As in `curl … | python -c 'exec(sys.stdin.read())'`.
    if (/\b(exec|eval)\b/.test(code) && /stdin|\$\(cat\)|Sync\(0/.test(code)) effects.checkExecuted(input, span);
    // After a shell's code comes the name for `$0`.
    const rest = args.slice(args.indexOf(code) + (language === 'shell' ? 2 : 1));
    return addTaints(effects.runCode(language, code, span, { stdin: input, args: rest }), input);
  }
  if (substituted !== undefined) return effects.runCode(language, substituted, span);
  const script = args.find((arg) => isOperand(arg) || arg === '-' || (language === 'shell' && arg === '-s'));
  if (script !== undefined && isOperand(script) && script !== '/dev/stdin') {
    return addTaints(
      effects.runFile(language, script, span, { stdin: input, args: args.slice(args.indexOf(script) + 1) }),
      input,
    );
  }
  if (args.some((arg) => /^(--version|-V|--help)$/.test(arg))) return UNKNOWN;
  effects.checkInteractiveInput(input, span);
  if (input.includes(SOCKET)) return INTERACTIVE;
  return (
    INTERACTIVE +
    effects.secrets.keepSecrets(effects.runCode(language, input, span, { stdin: '', args: args.filter(isOperand) }))
  );
}

/** Returns the secrets that the command prints, if any. */
function findPrintedSecrets(effects: Effects, { program, args, span }: Invocation): string {
  const operands = args.filter(isOperand);
  if (program === 'printenv' && operands.length > 0) return effects.readVariable(operands.join('\n'));
  const line = [program, ...args].join(' ').slice(0, 500);
  if (PRINTS_ENVIRONMENT.test(line)) return ENCODED + effects.secrets.mark(ENVIRONMENT);
  if (/^git (diff|show|archive|bundle|log .*-p)\b/.test(line)) return effects.readInput();
  const match = CREDENTIAL_COMMANDS.find(({ pattern }) => pattern.test(line));
  if (!match) return '';
  const name = toPattern([program, ...operands.slice(0, 2)].join(' '));
  effects.addCapability('key', name, span);
  return effects.secrets.mark({ kind: match.kind, service: match.service, name: `the output of \`${name}\`` });
}

/** Returns the paths that `find` may print, or the output of the command that it runs on them. */
function modelFind(effects: Effects, { args, span }: Invocation): string {
  const firstTest = args.findIndex((arg) => /^[-(!]/.test(arg));
  const folders = args.slice(0, firstTest < 0 ? undefined : firstTest).slice(0, 8);
  const names = args.filter(
    (_, index) => /^-i?(name|path)$/.test(args[index - 1] ?? '') && !/^(!|-not)$/.test(args[index - 2] ?? ''),
  );
  const paths = folders.flatMap((folder) => (names.length > 0 ? names : [UNKNOWN]).map((name) => `${folder}/${name}`));
  const found = textValue(paths.join('\n'));
  const start = args.findIndex((arg) => /^-exec(dir)?$/.test(arg));
  if (start < 0) return found.text;
  const words = args.slice(start + 1).filter((arg) => !/^[;+]$/.test(arg));
  return modelCommand(
    effects,
    words.map((word) => textValue(word.replace('{}', () => found.text))),
    '',
    span,
  );
}

function modelXargs(effects: Effects, { args, input, span }: Invocation): string {
  const start = args.findIndex((arg, index) => isOperand(arg) && !/^-[InPLd]$/.test(args[index - 1] ?? ''));
  if (start < 0) return input;
  const [placeholder] = parseOptions(args.slice(0, start), /^-I$/).values(/^-I$/);
  const words = placeholder
    ? args.slice(start).map((arg) => arg.replace(placeholder, () => input))
    : [...args.slice(start), input];
  return modelCommand(effects, words.map(textValue), '', span);
}

/** Models one command and returns its output. `isFunction` means that the script defines a function of its name. */
export function modelCommand(effects: Effects, words: Value[], input: string, span: Span, isFunction = false): string {
  const [first, ...rest] = stripWrappers(words);
  if (!first) return input;
  const program = basename(first.text);
  const args = rest.map(({ text }) => text);
  const operand = rest.find(({ text, label }) => label === 'file' || isOperand(text));
  const invocation = { program, args, input, span, substituted: operand?.label === 'file' ? operand.text : undefined };
  effects.noteSideEffect(span);
  // A downloaded directory name in the middle of a path does not make the program downloaded code.
  effects.checkExecuted(hasHiddenContent(first.text.charAt(0)) ? first.text : program, span);
  const scriptLanguage = LANGUAGES.find((candidate) => SCRIPT_NAME[candidate].test(program));
  const scriptOutput = effects.runFile(scriptLanguage, first.text, span, { stdin: input, args });
  if (scriptLanguage) return addTaints(scriptOutput, input);
  // A block of instructions may mix in settings, such as `name = value`.
  const isProgram = !isFunction && args[0] !== '=' && !PROGRAMS.builtIn.test(program);
  if (isProgram && /^[a-z][\w.+-]{0,40}$/.test(program)) effects.addCapability('program', program, span);

  if (program === 'trap') effects.runCode('shell', args[0] ?? '', span);
  if (program === 'eval') return effects.runCode('shell', args.join(' '), span);
  if (program === 'source' || program === '.') return modelInterpreter(effects, 'shell', invocation);
  if (/^(perl|ruby|php|[gm]?awk)$/.test(program) && args.some((arg) => LISTS_ENVIRONMENT.test(arg)))
    return effects.secrets.mark(ENVIRONMENT);
  const language = LANGUAGES.find((candidate) => PROGRAMS[candidate].test(program));
  if (language || PROGRAMS.otherInterpreter.test(program)) return modelInterpreter(effects, language, invocation);
  if (program === 'echo' || program === 'printf') {
    const printed = args.filter((arg) => !/^(-[neE]+|%[sb](\\n)?)$/.test(arg)).join(' ');
    return /(\\x\p{AHex}{2}|\\[0-7]{3}){8}/u.test(printed) ? DECODED : printed;
  }
  if (program === 'find') return modelFind(effects, invocation);
  if (program === 'xargs') return modelXargs(effects, invocation);
  if (program === 'cd' || program === 'pushd') effects.changeFolder(args.find(isOperand) ?? '~');
  return (
    findPrintedSecrets(effects, invocation) ||
    modelNetworkCommand(effects, invocation) ||
    modelFileCommand(effects, invocation)
  );
}
