/** The calls that build a path, a command line or a payload out of pieces. */
import { CALLS } from '../../../rules/static/running.ts';
import type { Call } from './calls.ts';
import { DECODED, derived, joined, known, listOf, NOTHING, originsOf, UNKNOWN, type Value } from './value.ts';

const KEEPS_ITS_RECEIVER = /^(toString|trim|strip|decode|encode|read|expanduser|resolve|absolute|as_posix)$/;
const KEEPS_ITS_ARGUMENT = /^(String|str|compile|Buffer\.from|textwrap\.dedent|shlex\.quote|list|sorted)$/;
/** Fewer numbers than this spell a line end or a quote, not a program. */
const SHORTEST_SPELLING = 4;

/** With the text itself where that can be had, since a packed path or module's name matters as much as a plain one. */
export function decoded({ text }: Value): Value {
  const encoding = /^(\p{AHex}{2})+$/u.test(text) ? 'hex' : 'base64';
  const plain = /^[\w+/=-]+$/.test(text) ? Buffer.from(text, encoding).toString('latin1') : '';
  return known(`${DECODED}${/^[ -~\s]+$/.test(plain) ? plain : originsOf(text)}`);
}

function decode({ path, args }: Call): Value | undefined {
  const [first = NOTHING, second] = args;
  if (/^(new )?Buffer(\.from)?$/.test(path))
    return /^(base64|hex)/.test(second?.text ?? '') ? decoded(first) : undefined;
  if (!CALLS.decode.test(path)) return undefined;
  if (!/^(chr|String\.from\w+)$/.test(path)) return decoded(first);
  const codes = args.flatMap((arg) => arg.items ?? [arg]).map(({ text }) => Number(text));
  if (codes.some(Number.isNaN)) return known(`${DECODED}${derived(args).text}`);
  const spelled = codes.map((code) => String.fromCharCode(code & 0x7f)).join('');
  return known(codes.length < SHORTEST_SPELLING ? spelled : `${DECODED}${spelled}`);
}

function format(template: Value, args: Value[]): Value {
  let next = 0;
  const fill = (_: string, label?: string): string =>
    (args.find((arg) => label && arg.label === label) ?? args[next++])?.text ?? UNKNOWN;
  return known(`${template.text.replace(/%[sdr]|\{(\w*)\}/g, fill)}${next === 0 ? originsOf(derived(args).text) : ''}`);
}

export function textOperation(call: Call): Value | undefined {
  const { language, path, method = '', receiver = NOTHING, args } = call;
  const [first = NOTHING] = args;
  const unpacked = decode(call);
  if (unpacked) return unpacked;
  if (CALLS.home.test(path)) return known('~');
  if (CALLS.path.test(path)) return args.length > 0 ? joined(args, '/') : NOTHING;
  if (method === 'joinpath' || method === 'glob' || method === 'rglob') return joined([receiver, ...args], '/');
  if (method === 'iterdir') return joined([receiver, NOTHING], '/');
  if (method === 'format') return format(receiver, args);
  if (method === 'join') {
    const [pieces, separator] = language === 'python' ? [first, receiver.text] : [receiver, args[0]?.text ?? ','];
    return pieces.items?.length ? joined(pieces.items, separator) : undefined;
  }
  if (path === 'shlex.split') return listOf(first.text.split(/\s+/).map(known));
  if (KEEPS_ITS_ARGUMENT.test(path)) return { text: first.text, items: first.items };
  return KEEPS_ITS_RECEIVER.test(method) ? { text: receiver.text } : undefined;
}
