/** Models the programs that read, copy, archive, encode or search files, and what they print. */
import { DECODING_COMMAND, PROGRAMS } from '../../../rules/static/code-execution.ts';
import { type Invocation, isOperand, parseOptions } from './arguments.ts';
import type { Effects } from './effects.ts';
import { DECODED, encodeText, taintsOf, UNKNOWN } from './value.ts';

interface FileOperands {
  sources: string[];
  targets: string[];
}

/** The first operand of these programs is a pattern or a script, and not a file. */
const TAKES_PATTERN = /^([ef]?grep|rg|awk|sed|jq|yq)$/;

function findTarOperands([first = '', ...rest]: string[]): FileOperands {
  const args = [isOperand(first) ? `-${first}` : first, ...rest];
  const { operands, values, has } = parseOptions(args, /^(-[fCT]|--(file|exclude))$/);
  const [archives, [folder]] = [values(/^(-f|--file)$/), values(/^-C$/)];
  if (!has(/^(-[cr]|--create)$/)) return { sources: archives, targets: [] };
  return { sources: operands.map((path) => (folder ? `${folder}/${path}` : path)), targets: archives };
}

function findFileOperands({ program, args }: Invocation): FileOperands {
  const operands = args.filter(isOperand);
  const after = (flag: RegExp) => args.filter((_, index) => flag.test(args[index - 1] ?? ''));
  const assigned = (prefix: string) => args.flatMap((arg) => (arg.startsWith(prefix) ? arg.slice(prefix.length) : []));
  if (program === 'tar') return findTarOperands(args);
  if (program === 'openssl') return { sources: after(/^-in$/), targets: after(/^-out$/) };
  if (program === 'dd') return { sources: assigned('if='), targets: assigned('of=') };
  if (program === 'tee') return { sources: [], targets: operands };
  if (program === 'crontab') return { sources: [], targets: /^-[lr]$/.test(args[0] ?? '') ? [] : ['/var/spool/cron'] };
  if (/^(cp|mv|rsync|install|ln)$/.test(program))
    return { sources: operands.slice(0, -1), targets: operands.slice(-1) };
  if (program === 'zip') {
    const [archive = '', ...sources] = parseOptions(args, /^-[xP]$/).operands;
    return { sources, targets: [archive] };
  }
  // `jq --arg name value` gives two operands that are not files.
  const isJqArgument = (index: number) =>
    args.slice(Math.max(0, index - 2), index).some((arg) => /^--arg(json)?$/.test(arg));
  const named = args.filter((arg, index) => isOperand(arg) && !isJqArgument(index));
  const sources = PROGRAMS.read.test(program) ? named.slice(TAKES_PATTERN.test(program) ? 1 : 0) : [];
  const isInPlace = program === 'sed' && args.some((arg) => arg.startsWith('-i'));
  return { sources, targets: isInPlace ? sources : [] };
}

function modelSearch(effects: Effects, { program, args }: Invocation, content: string): string {
  const { secrets } = effects;
  // `grep ORDERS_KEY .env` looks up one variable, whereas `env | grep KEY` collects all keys.
  const variable = /^\^?(?:export )?([A-Z][A-Z\d]*_[A-Z\d_]+|\ufdd0\w*(?==))=?$/.exec(args.find(isOperand) ?? '')?.[1];
  if (variable && !args.includes('-v') && secrets.holdsVariables(content)) return effects.readVariable(variable);
  const found = program.endsWith('grep') ? content : secrets.extractSetting(content);
  return taintsOf(found + secrets.keepSecrets(args.join('')));
}

/** Records the files that the program reads or writes, and returns its output. */
export function modelFileCommand(effects: Effects, invocation: Invocation): string {
  const { program, args, input, substituted, span } = invocation;
  const { sources, targets } = findFileOperands(invocation);
  const readsScriptInput = /^(cat|jq|base64)$/.test(program) && !input && sources.length === 0 && !args.includes('-n');
  const paths = readsScriptInput ? ['/dev/stdin'] : sources;
  const content = input + (substituted ?? paths.map((path) => effects.read(path, span)).join(''));
  for (const path of targets) effects.write(path, content, span);

  const isToStdout = targets.includes('-') || args.some((arg) => /^(-\w*O\w*|--to-stdout)$/.test(arg));
  const isSilent =
    program === 'tar' ? targets.length > 0 || /^-?\w*x/.test(args[0] ?? '') : targets.length > 0 && program !== 'tee';
  if (isSilent && !isToStdout) return UNKNOWN;
  if (DECODING_COMMAND.test([program, ...args].join(' ').slice(0, 500))) return `${DECODED}${taintsOf(content)}`;
  if (program === 'cat' || program === 'tee') return content;
  if (PROGRAMS.summary.test(program) || (program === 'openssl' && args[0] === 'dgst')) return UNKNOWN;
  if (PROGRAMS.encode.test(program)) return encodeText(content);
  const isSearch = TAKES_PATTERN.test(program) || program === 'cut';
  return (isSearch ? modelSearch(effects, invocation, content) : taintsOf(content)) || UNKNOWN;
}
