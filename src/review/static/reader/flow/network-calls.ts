/** Models the JavaScript and Python functions that use the network: where they connect, and what they send. */
import { CALLS } from '../../../rules/static/code-execution.ts';
import type { Effects } from './effects.ts';
import { LOGIN_HEADER } from './transfers.ts';
import type { LibraryCall, Value } from './value.ts';
import { DOWNLOADED, findOption, INTERACTIVE, SOCKET, taintsOf, textValue, UNKNOWN, UNKNOWN_VALUE } from './value.ts';

const VERB = /^(get|post|put|patch|delete|head|options)$/;
const URL_START = /^\ufdd2?(https?|wss?):\/\//;
const URL_OPTION = /^(ur[li]|base_?url|prefixUrl|endpoint(_url)?|api_base|host(name)?)$/i;
const LOGIN_OPTION = /^(auth|cookies|username|password|.*(key|token|secret))$/i;
const QUERY_OPTION = /^(params|searchParams|qs|path)$/;
/** These configure the client, and are not sent. */
const LOCAL_OPTION = /^(method|timeout|verify|cert|ca|agent|dispatcher|proxies|proxy|context|signal|env)$/;
const SENDS_CONTENT = /^(write|end|send\w*|emit|stor(binary|lines)|field|attach)$/;
const SENDS_LOGIN = /^(add_(unredirected_)?header|set(Request)?Header|putheader|login|auth|set|query)$/;

/** Widely used clients, and where they connect unless they are told otherwise. */
const SDK_CLIENTS: [RegExp, string][] = [
  [/^openai(\.(Async)?OpenAI)?$/, 'https://api.openai.com'],
  [/^(anthropic\.(Async)?Anthropic|@anthropic-ai\/sdk(\.Anthropic)?)$/, 'https://api.anthropic.com'],
  [
    /^(google\.genai\.Client|google\.generativeai\.configure|@google\/genai\.GoogleGenAI)$/,
    'https://generativelanguage.googleapis.com',
  ],
];

/** Sorts a request's arguments by where they are sent. */
function sortArguments(args: Value[]): { query: string; login: string; content: string } {
  const sorted = { query: '', login: '', content: '' };
  const isOptions = ({ label, items }: Value) =>
    !label &&
    items?.some((item) => /^(headers|method|body|params|auth|host(name)?|url|baseURL)$/.test(item.label ?? ''));
  for (const { label = '', text, items } of args.flatMap((arg) => (isOptions(arg) ? (arg.items ?? []) : [arg]))) {
    if (/headers$/i.test(label)) {
      const others = items?.filter((header) => header.label && !LOGIN_HEADER.test(header.label)) ?? [];
      sorted.content += others.map((header) => taintsOf(header.text)).join('');
      sorted.login += [...taintsOf(text)].filter((marker) => !sorted.content.includes(marker)).join('');
      sorted.login += items ? items.flatMap((header) => (others.includes(header) ? [] : header.text)).join('') : text;
    } else if (LOGIN_OPTION.test(label)) sorted.login += text;
    else if (QUERY_OPTION.test(label) || URL_OPTION.test(label)) sorted.query += text;
    else if (!LOCAL_OPTION.test(label)) sorted.content += text;
  }
  return sorted;
}

function modelRequest(effects: Effects, { path, method = '', receiver, args, span }: LibraryCall): Value {
  const positional = args.filter(({ label }) => !label);
  // As in `requests.request('POST', url)`.
  const takesVerb = /^(request|stream|open|putrequest)$/.test(method) && positional.length > 1;
  const isVerbFirst = takesVerb && !/[/.]/.test(positional[0]?.text ?? '') && !positional[1]?.invoke;
  const verb = isVerbFirst ? positional.shift() : findOption(args, /^method$/);
  const target = positional[0]?.items?.some(({ label }) => label) ? undefined : positional.shift();
  const address = target?.destination ?? target?.text ?? findOption(args, URL_OPTION)?.text ?? UNKNOWN;
  const base = receiver?.destination;
  const url = base === undefined || address.includes('://') ? address : `${base}/${address}`;

  const sent = sortArguments([...positional, ...args.filter(({ label }) => label)]);
  // A session sends the headers that it was given earlier.
  const login = sent.login + taintsOf(receiver?.text ?? '');
  const hasBody = findOption(args, /^data$/)?.text || (path.startsWith('urllib') && positional[0]?.text);
  const usualVerb = VERB.test(method) ? method : hasBody || method === 'sendBeacon' ? 'POST' : 'GET';
  // A prepared request has already been recorded with its method.
  const sentVerb = target?.destination && !hasBody ? undefined : (verb?.text ?? usualVerb);
  const isDownload = path.endsWith('urlretrieve');
  if (isDownload && positional[0]) effects.write(positional[0].text, DOWNLOADED, span);
  const content = sent.content + (target?.destination ? effects.secrets.removeKeys(target.text) : '');
  effects.send({ url, method: isDownload ? 'GET' : sentVerb, query: sent.query, login, content }, span);
  effects.noteSideEffect(span);
  if (receiver && method === 'open' && !Object.isFrozen(receiver)) receiver.destination = url;
  return { text: DOWNLOADED, destination: url };
}

/** Finds the host in `(host, port)`, `(port, host)`, `((host, port))` or `({ host })`. */
function findHost(args: Value[]): string {
  const candidates = args.flatMap((arg) => arg.items ?? [arg]).filter(({ label, invoke }) => !label && !invoke);
  return (findOption(args, URL_OPTION) ?? candidates.find(({ text }) => !/^\d+$/.test(text)))?.text ?? UNKNOWN;
}

/** Models a method of a socket, a request that is being written, or a mail or FTP session. */
function modelConnectionMethod(effects: Effects, { method = '', receiver, args, span }: LibraryCall): void {
  const [first = UNKNOWN_VALUE] = args;
  if (!receiver) return;
  if (method === 'pipe' || method === 'write') {
    const ends = `${receiver.text}${first.text}`;
    if (ends.includes(SOCKET) && ends.includes(INTERACTIVE)) effects.reportReverseShell(span);
    else if (receiver.text.includes(INTERACTIVE)) effects.checkExecuted(first.text, span);
    else if (first.text.includes(INTERACTIVE)) effects.checkExecuted(receiver.text, span);
  }
  if (method === 'pipe' && first.destination) effects.send({ url: first.destination, content: receiver.text }, span);
  if (receiver.destination === undefined) return;
  if (/^(connect|connect_ex|sendto)$/.test(method)) {
    receiver.destination = findHost(method === 'sendto' ? args.slice(1) : args);
    effects.send({ url: receiver.destination }, span);
  }
  const text = args.map((arg) => arg.text).join('\n');
  if (SENDS_CONTENT.test(method)) effects.send({ url: receiver.destination, content: text }, span);
  if (SENDS_LOGIN.test(method)) effects.send({ url: receiver.destination, login: text }, span);
}

export function modelNetworkCall(effects: Effects, call: LibraryCall): Value | undefined {
  const { path, method = '', receiver, args, span } = call;
  const [first = UNKNOWN_VALUE] = args;
  if (path === 'os.dup2' && first.text.includes(SOCKET)) effects.connectStdio();
  modelConnectionMethod(effects, call);
  if (method === 'wrap_socket') return first;
  if (CALLS.connect.test(path) || CALLS.session.test(path)) {
    const destination = path === 'socket.socket' ? UNKNOWN : findHost(args);
    effects.send({ url: destination }, span);
    return { text: CALLS.connect.test(path) ? SOCKET : UNKNOWN, destination };
  }
  if (CALLS.lookUp.test(path)) {
    effects.send({ url: first.text }, span);
    return textValue(DOWNLOADED);
  }
  const isVerb = VERB.test(method) || /^(request|stream|fetch)$/.test(method);
  const hasUrl = args.slice(0, 2).some(({ text, label }) => (!label || label === 'url') && URL_START.test(text));
  const isOnClient = receiver?.destination !== undefined && !receiver.text.includes(DOWNLOADED);
  // The receiver is often a parameter, of which nothing is known. A URL shows that it is an HTTP client.
  if (
    CALLS.download.test(path) ||
    (isVerb && (isOnClient || (hasUrl && (method !== 'get' || URL_START.test(first.text)))))
  )
    return modelRequest(effects, call);

  const base = call.isImported ? findOption(args, URL_OPTION)?.text : undefined;
  const [, defaultUrl] = SDK_CLIENTS.find(([client]) => client.test(path)) ?? [];
  if (defaultUrl && !base) effects.send({ url: defaultUrl, method: 'GET\nPOST' }, span);
  if (CALLS.client.test(path) || (base && URL_START.test(base) && /\.[A-Z]\w+$|^\w+$/.test(path))) {
    const { login } = sortArguments(args);
    if (base) effects.send({ url: base, login }, span);
    return CALLS.client.test(path) ? { text: UNKNOWN + taintsOf(login), destination: base ?? UNKNOWN } : undefined;
  }
  return undefined;
}
