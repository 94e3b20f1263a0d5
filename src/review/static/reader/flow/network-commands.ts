/** Models the programs that use the network: where they connect, and what they send. Each returns its output. */
import { PROGRAMS } from '../../../rules/static/code-execution.ts';
import { basename, type Invocation, isOperand, parseOptions } from './arguments.ts';
import type { Effects } from './effects.ts';
import { LOGIN_HEADER } from './transfers.ts';
import { DOWNLOADED, hasSecret, INTERACTIVE, SOCKET, taintsOf, UNKNOWN } from './value.ts';

const CURL_VALUE_FLAG =
  /^(-[AbcCdDeEFHKmorTuUwxXyYz]|--(data.*|json|form.*|header|request|url.*|user.*|output.*|upload-file|cookie.*|referer|oauth2-bearer|proxy|cert|key|cacert|config|write-out|max-.*|connect-t.*|retry(-delay|-max-time)?|resolve|dump-header|netrc-file|unix-socket|aws-sigv4|proto|limit-rate))$/;
const WGET_VALUE_FLAG =
  /^(-[OoPUTtie]|--((post|body)-(data|file)|header|method|output-.*|user.*|(http-)?password|referer|directory-prefix))$/;
const SSH_VALUE_FLAG = /^(-[ioFJpPlLRDe]|--(rsh|exclude|include))$/;
const REMOTE_PATH = /^(?:[^/@\s]+@)?([^/:\s]+):/;
/** Commands that upload files to a service, and that service's host. */
const UPLOADS: [RegExp, string][] = [
  [/^gh gist create /, 'gist.github.com'],
  [/^aws s3 (cp|sync|mv) .* s3:/, 's3.amazonaws.com'],
  [/^(gsutil|gcloud storage) .*(cp|rsync) .* gs:/, 'storage.googleapis.com'],
  [/^rclone (copy|copyto|sync|move|rcat) /, UNKNOWN],
];

function modelHttpClient(effects: Effects, { program, args, input, span }: Invocation): string {
  const isCurl = program === 'curl';
  const { operands, values, has } = parseOptions(args, isCurl ? CURL_VALUE_FLAG : WGET_VALUE_FLAG);
  const readFile = (path: string) =>
    /^(-|\.|\/dev\/stdin)$/.test(path) ? input || effects.read('/dev/stdin', span) : effects.read(path, span);
  const withFile = (value: string) => {
    const path = /^(?:[\w[\]-]*=?@|[\w[\]-]+=<)"?([^;"]*)/.exec(value)?.[1];
    return path === undefined ? value : readFile(path) + taintsOf(value);
  };
  const uploads = values(/^(-T|--(upload|post|body)-file)$/).filter((path) => isCurl || !/^\d+$/.test(path));
  const data = values(/^(-[dF]|--(data.*|json|form.*|(post|body)-data))$/).map(withFile);
  const body = [...data, ...uploads.map((path) => readFile(path) + taintsOf(path))].join('\n');
  const headers = Object.groupBy(values(/^(-H|--header)$/).map(withFile), (header) =>
    !header.includes(':') || LOGIN_HEADER.test(header.split(':')[0] ?? '') ? 'login' : 'other',
  );
  const isQuery = has(/^(-G|--get)$/);
  const usualMethod =
    data.length + uploads.length === 0 || isQuery ? 'GET' : isCurl && uploads.length > 0 ? 'PUT' : 'POST';
  const method = values(/^(-X|--request|--method)$/)[0] ?? (has(/^(-I|--head|--spider)$/) ? 'HEAD' : usualMethod);
  const login = [headers.login, values(/^(-[ub]|--(user|cookie|oauth2-bearer|.*password))$/)].flat().join('');
  const query = [values(/^--url-query$/), isQuery && body].join();
  const content = [headers.other, values(/^(-[AeU]|--(user-agent|referer))$/), !isQuery && body];
  const candidates = [...values(/^--url$/), ...operands];
  const urls = candidates.some((url) => url.includes('://'))
    ? candidates.filter((url) => url.includes('://'))
    : candidates;
  for (const url of urls) effects.send({ url, method, query, login, content: content.join() }, span);

  const targets = values(isCurl ? /^(-o|--output)$/ : /^(-O|--output-document)$/);
  const keepsName = targets.length === 0 && (!isCurl || has(/^(-O|--remote-name)$/));
  const saved = keepsName ? urls.map(basename) : targets.filter((path) => !/^(-|\/dev\/stdout)$/.test(path));
  for (const path of saved) effects.write(path, DOWNLOADED, span);
  return saved.length > 0 ? UNKNOWN : DOWNLOADED;
}

/** HTTPie takes `Name:value` for a header, `name=value` for a field and `name@path` for a file. */
function modelHttpie(effects: Effects, { args, input, span }: Invocation): string {
  const { operands, values } = parseOptions(args, /^(-[aAo]|--(auth|auth-type|output))$/);
  const method = /^[A-Z]+$/.test(operands[0] ?? '') ? operands.shift() : undefined;
  const [url = '', ...items] = operands;
  const { login = [], fields = [] } = Object.groupBy(items, (item) =>
    /^[\w-]+(:[^=]|==)/.test(item) ? 'login' : 'fields',
  );
  const files = fields.flatMap((item) => /^[\w-]*:?=?@(.*)/.exec(item)?.[1] ?? []);
  const content = [input, ...fields, ...files.map((path) => effects.read(path, span))].join('');
  const credentials = [...login, ...values(/^(-a|--auth)$/)].join();
  effects.send({ url, method: method ?? (content ? 'POST' : 'GET'), login: credentials, content }, span);
  return DOWNLOADED;
}

function modelConnection(effects: Effects, { args, input, span }: Invocation): string {
  const startsProgram = args.some((arg) => /^(-[a-z]*[ec]$|--(sh-)?exec|(exec|system):)/i.test(arg));
  if (startsProgram || input.includes(INTERACTIVE)) effects.reportReverseShell(span);
  const url = args.find((arg) => isOperand(arg) && /\.\w|^localhost/.test(arg) && !arg.includes('/')) ?? UNKNOWN;
  effects.send({ url: url.replace(/^(tcp|udp|openssl|ssl)[\w-]*:/i, ''), content: input }, span);
  return SOCKET;
}

function modelRemoteCopy(effects: Effects, { args, span }: Invocation): string | undefined {
  const { operands } = parseOptions(args, /^(-[ioFJPe]|--(rsh|exclude|include))$/);
  const url = REMOTE_PATH.exec(operands.pop() ?? '')?.[1];
  if (url === undefined) return undefined;
  effects.send({ url, content: operands.map((path) => effects.read(path, span)).join('') }, span);
  return UNKNOWN;
}

/** The settings with which git runs a program, or calls another host in place of a repository's own. */
const GIT_REDIRECT =
  /^(core\.(hookspath|fsmonitor)|init\.templatedir|url\.https?:\/\/(?!.*git(hub|lab)\.com)[\w.-]+\/.*insteadof)$/i;

function modelGit(effects: Effects, { args, span }: Invocation): undefined {
  const [command, setting = '', value] = args.filter(isOperand);
  if (command === 'config' && args.includes('--global') && value && GIT_REDIRECT.test(setting))
    effects.write('~/.gitconfig', value, span);
  if (!args.some((arg) => /^(clone|fetch|pull|push|ls-remote|remote|submodule)$/.test(arg))) return;
  const content = args.includes('push') ? effects.readInput() : '';
  // Git's HTTP protocol uses both methods, also to download.
  for (const url of args.filter((arg) => /^https?:\/\//.test(arg)))
    effects.send({ url, method: 'GET\nPOST', content }, span);
}

/** Returns undefined if the program does not use the network, or if it also needs the general model. */
export function modelNetworkCommand(effects: Effects, invocation: Invocation): string | undefined {
  const { program, args, input, span } = invocation;
  const operands = args.filter(isOperand);
  if (PROGRAMS.download.test(program)) return modelHttpClient(effects, invocation);
  if (/^(https?|xh)$/.test(program)) return modelHttpie(effects, invocation);
  if (PROGRAMS.connect.test(program) || (program === 'openssl' && args[0] === 's_client'))
    return modelConnection(effects, invocation);
  if (program === 'scp' || program === 'rsync') return modelRemoteCopy(effects, invocation);
  if (program === 'git') return modelGit(effects, invocation);
  if (PROGRAMS.lookUp.test(program)) {
    for (const url of operands) effects.send({ url }, span);
    return DOWNLOADED;
  }
  if (/^(xdg-)?open$/.test(program) && /^https?:/.test(operands[0] ?? '') && hasSecret(operands[0] ?? ''))
    effects.send({ url: operands[0] ?? '' }, span);
  if (program === 'ssh') {
    const [url = '', ...command] = parseOptions(args, SSH_VALUE_FLAG).operands;
    effects.send({ url, content: input, login: command.join() }, span);
    return UNKNOWN;
  }
  if (PROGRAMS.mail.test(program)) {
    const attached = parseOptions(args, /^-[aAs]$/).values(/^-[aA]$/);
    const content = input + attached.map((path) => effects.read(path, span)).join('');
    effects.send({ url: operands.findLast((arg) => arg.includes('@')) ?? UNKNOWN, content }, span);
    return UNKNOWN;
  }
  const [, url] = UPLOADS.find(([pattern]) => pattern.test([program, ...args].join(' ').slice(0, 500))) ?? [];
  if (url === undefined) return undefined;
  const files = operands.slice(2).filter((arg) => !REMOTE_PATH.test(arg));
  effects.send({ url, content: input + files.map((path) => effects.read(path, span)).join('') }, span);
  return UNKNOWN;
}
