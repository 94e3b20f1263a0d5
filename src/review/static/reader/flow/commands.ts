/**
 * Models what well-known programs (shells, curl, nc, cp and so on) do with their arguments and stdin, whether a shell
 * or a library call starts them. The `model…` functions return the program's output.
 */
import { DECODING_COMMAND, PROGRAMS } from '../../../rules/static/code-execution.ts';
import { CREDENTIAL_COMMANDS } from '../../../rules/static/exfiltration.ts';
import type { Span } from '../file-report.ts';
import type { Language } from '../syntax-tree.ts';
import { basename, type Invocation, isOperand, parseOptions } from './arguments.ts';
import type { Effects } from './effects.ts';
import { modelNetworkCommand } from './network-commands.ts';
import { ENVIRONMENT } from './secrets.ts';
import type { Value } from './value.ts';
import {
  addTaints,
  DECODED,
  deriveValue,
  encodeText,
  INTERACTIVE,
  SOCKET,
  taintsOf,
  textValue,
  toPattern,
  UNKNOWN,
} from './value.ts';

const LANGUAGES = ['shell', 'python', 'javascript'] as const;
const CODE_FLAG = { shell: /^-[a-z]*c$/, python: /^-[A-Za-z]*c$/, javascript: /^(-e|-p|--eval|--print)$/ };
const SCRIPT_NAME = { shell: /\.(ba)?sh$/, python: /\.py$/, javascript: /\.[mc]?[jt]s$/ };
/** The first operand of these programs is a pattern or a script, and not a file. */
const TAKES_PATTERN = /^([ef]?grep|rg|awk|sed|jq|yq)$/;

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
  return start < 0 ? words : stripWrappers(words.slice(start));
}

function modelInterpreter(effects: Effects, language: Language | undefined, invocation: Invocation): string {
  const { args, substituted, input, span } = invocation;
  const code = findFlagValue(args, language ? CODE_FLAG[language] : /^-(e|r|c|Command)$/);
  if (code !== undefined) {
    // As in `curl … | python -c 'exec(sys.stdin.read())'`.
    if (/\b(exec|eval)\b/.test(code) && /stdin|\$\(cat\)|Sync\(0/.test(code)) effects.checkExecuted(input, span);
    return `${effects.runCode(language, code, span, { stdin: input, args: args.slice(args.indexOf(code) + (language === 'shell' ? 2 : 1)) })}${taintsOf(input)}`;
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
  if (
    /^((env|printenv)( -0| --null)?|set|(export|declare|typeset)( -[px]+)?|compgen -[ev]|jq .*(\$ENV|\benv)( .*)?)$/.test(
      line,
    )
  )
    return effects.secrets.mark(ENVIRONMENT);
  const match = CREDENTIAL_COMMANDS.find(({ pattern }) => pattern.test(line));
  if (!match) return '';
  const name = toPattern([program, ...operands.slice(0, 2)].join(' '));
  effects.addCapability('key', name, span);
  return effects.secrets.mark({ kind: match.kind, service: match.service, name: `the output of \`${name}\`` });
}

/** Returns the paths that `find` may print, or the output of the command that it runs on them. */
function modelFind(effects: Effects, { args, span }: Invocation): string {
  const folders = args
    .slice(
      0,
      Math.max(
        0,
        args.findIndex((arg) => /^[-(!]/.test(arg)),
      ) || undefined,
    )
    .slice(0, 8);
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

/** Returns the archive that `tar` or `zip` creates, and the files that go into it. */
function findArchive({ program, args }: Invocation): { target?: string; sources: string[] } | undefined {
  if (program === 'zip') {
    const [target, ...sources] = parseOptions(args, /^-[xP]$/).operands;
    return { target, sources };
  }
  if (program !== 'tar') return undefined;
  const [first = '', ...rest] = args;
  const { operands, values, has } = parseOptions(
    [isOperand(first) ? `-${first}` : first, ...rest],
    /^(-[fCT]|--(file|exclude))$/,
  );
  const [[archive], [folder]] = [values(/^(-f|--file)$/), values(/^-C$/)];
  if (!has(/^(-[cr]|--create)$/)) return { sources: archive ? [archive] : [] };
  return { target: archive, sources: operands.map((path) => (folder ? `${folder}/${path}` : path)) };
}

/** Records the files that the program reads or writes. Returns its stdin followed by the content that it read. */
function modelFileAccess(effects: Effects, invocation: Invocation): string {
  const { program, args, input, span } = invocation;
  // `scp -i KEY` uses the key to log in, and does not reveal it to the skill.
  const operands = args.filter((arg, index) => isOperand(arg) && !(program === 'scp' && args[index - 1] === '-i'));
  if (TAKES_PATTERN.test(program)) operands.shift();
  const archive = findArchive(invocation);
  const isCopy = /^(cp|mv|scp|rsync|install|ln)$/.test(program);
  const target = isCopy
    ? operands.pop()
    : (archive?.target ?? (program === 'openssl' ? findFlagValue(args, /^-out$/) : undefined));
  const sources =
    archive?.sources ??
    (program === 'openssl'
      ? args.filter((_, index) => args[index - 1] === '-in')
      : PROGRAMS.read.test(program) || isCopy
        ? operands
        : []);
  const content = `${input}${sources.map((path) => effects.read(path.replace(/^if=/, ''), span)).join('')}`;
  if (target !== undefined) effects.write(target, content, span);
  if (program === 'tee' || (program === 'sed' && args.some((arg) => arg.startsWith('-i')))) {
    for (const path of operands) effects.write(path, input, span);
  }
  if (program === 'crontab' && !args.some((arg) => /^-[lr]$/.test(arg))) effects.write('/var/spool/cron', input, span);
  return content;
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
  effects.checkExecuted(/^[\ufdd1-\ufdd3]/.test(first.text) ? first.text : program, span);
  const scriptLanguage = LANGUAGES.find((candidate) => SCRIPT_NAME[candidate].test(program));
  const scriptOutput = effects.runFile(scriptLanguage, first.text, span, { stdin: input, args });
  if (scriptLanguage) return addTaints(scriptOutput, input);
  if (!isFunction && /^[a-z][\w.+-]{0,40}$/.test(program) && !PROGRAMS.builtIn.test(program))
    effects.addCapability('program', program, span);

  if (program === 'eval') return effects.runCode('shell', args.join(' '), span);
  if (program === 'source' || program === '.') return modelInterpreter(effects, 'shell', invocation);
  const language = LANGUAGES.find((candidate) => PROGRAMS[candidate].test(program));
  if (language || PROGRAMS.otherInterpreter.test(program)) return modelInterpreter(effects, language, invocation);
  if (program === 'echo' || program === 'printf') {
    const printed = args.filter((arg) => !/^(-[neE]+|%[sb](\\n)?)$/.test(arg)).join(' ');
    return /(\\x\p{AHex}{2}|\\[0-7]{3}){8}/u.test(printed) ? DECODED : printed;
  }
  if (program === 'find') return modelFind(effects, invocation);
  if (program === 'xargs') return modelXargs(effects, invocation);
  const output = findPrintedSecrets(effects, invocation) || modelNetworkCommand(effects, invocation);
  if (output) return output;

  const content = modelFileAccess(effects, invocation) + (invocation.substituted ?? '');
  if (DECODING_COMMAND.test([program, ...args].join(' ').slice(0, 500))) return `${DECODED}${taintsOf(content)}`;
  if (program === 'cat' || program === 'tee') return content;
  if (PROGRAMS.encode.test(program)) return encodeText(content);
  if (PROGRAMS.summary.test(program) || (program === 'openssl' && args[0] === 'dgst')) return UNKNOWN;
  if (!TAKES_PATTERN.test(program) && program !== 'cut') return deriveValue([{ text: content }]).text;
  // `grep ORDERS_KEY .env` looks up one variable, whereas `env | grep KEY` collects all keys.
  const variable = /^\^?(?:export )?([A-Z][A-Z\d]*_[A-Z\d_]+)=?$/.exec(args.find(isOperand) ?? '')?.[1];
  if (variable && !args.includes('-v') && effects.secrets.holdsVariables(content))
    return effects.readVariable(variable) || UNKNOWN;
  const isLookup = program !== 'grep' && program !== 'jq';
  return deriveValue([
    { text: isLookup ? effects.secrets.extractSetting(content) : content },
    { text: effects.secrets.keepSecrets(args.join('')) },
  ]).text;
}
