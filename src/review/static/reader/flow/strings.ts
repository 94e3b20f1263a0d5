/** Models the string functions that build a path, a command line or an encoded payload out of pieces. */
import { CALLS } from '../../../rules/static/code-execution.ts';
import type { LibraryCall, Value } from './value.ts';
import {
  addTaints,
  DECODED,
  deriveValue,
  encodeText,
  hasSecret,
  joinValues,
  listValue,
  taintsOf,
  textValue,
  UNKNOWN,
  UNKNOWN_VALUE,
} from './value.ts';

const RETURNS_RECEIVER = /^(toString|trim|[lr]?strip|decode|encode|read|href|expanduser|resolve|absolute|as_posix)$/;
const RETURNS_ARGUMENT =
  /^(String|str|compile|Buffer\.from|textwrap\.dedent|shlex\.quote|list|tuple|set|sorted|os\.fspath|(url\.)?URL|encodeURI)$/;
/** Fewer character codes than this usually spell a newline or a quote, not an obfuscated program. */
const MIN_ENCODED_CHAR_CODES = 4;

/** Marks a value as decoded. A literal is also really decoded, because it may hide a path or a module name. */
export function decodeValue({ text }: Value): Value {
  const encoding = /^(\p{AHex}{2})+$/u.test(text) ? 'hex' : 'base64';
  const plain = /^[\w+/=-]+$/.test(text) ? Buffer.from(text, encoding).toString('latin1') : '';
  return textValue(`${DECODED}${/^[ -~\s]+$/.test(plain) ? plain : taintsOf(text)}`);
}

function modelDecodeCall({ path, args }: LibraryCall): Value | undefined {
  const [first = UNKNOWN_VALUE, second] = args;
  if (/^(new )?Buffer(\.from)?$/.test(path))
    return /^(base64|hex)/.test(second?.text ?? '') ? decodeValue(first) : undefined;
  if (!CALLS.decode.test(path)) return undefined;
  if (!/^(chr|String\.from\w+)$/.test(path)) return decodeValue(first);
  const codes = args.flatMap((arg) => arg.items ?? [arg]).map(({ text }) => Number(text));
  if (codes.some(Number.isNaN)) return textValue(`${DECODED}${deriveValue(args).text}`);
  const spelled = codes.map((code) => String.fromCharCode(code & 0x7f)).join('');
  return textValue(codes.length < MIN_ENCODED_CHAR_CODES ? spelled : `${DECODED}${spelled}`);
}

function modelFormat(template: Value, args: Value[]): Value {
  let next = 0;
  const fill = (_: string, label?: string): string =>
    (args.find((arg) => label && arg.label === label) ?? args[next++])?.text ?? UNKNOWN;
  const filled = template.text.replace(/%[sdr]|\{(\w*)\}/g, fill);
  return textValue(addTaints(filled, deriveValue(args).text));
}

export function modelStringCall(call: LibraryCall): Value | undefined {
  const { language, path, method = '', receiver = UNKNOWN_VALUE, args } = call;
  const [first = UNKNOWN_VALUE] = args;
  const unpacked = modelDecodeCall(call);
  if (unpacked) return unpacked;
  const isEncoding = CALLS.encode.test(path) || (method === 'toString' && /^(base64|hex)/.test(first.text));
  if (isEncoding && hasSecret(receiver.text + first.text)) return textValue(encodeText(receiver.text + first.text));
  if (/(^|\.)URL$/.test(path) && args[1]) return joinValues([args[1], first], '/');
  if (path === 'urllib.parse.urljoin') return joinValues(args, '/');
  if (/^replace(All)?$/.test(method) && args[1] && !args[1].invoke) {
    const replaced = first.text.length > 0 && receiver.text.replace(first.text, () => args[1]?.text ?? '');
    return textValue(addTaints(replaced || receiver.text, args[1].text));
  }
  if (CALLS.home.test(path)) return textValue('~');
  if (CALLS.path.test(path)) return args.length > 0 ? joinValues(args, '/') : UNKNOWN_VALUE;
  if (method === 'joinpath' || method === 'glob' || method === 'rglob') return joinValues([receiver, ...args], '/');
  if (method === 'iterdir') return joinValues([receiver, UNKNOWN_VALUE], '/');
  if (method === 'format') return modelFormat(receiver, args);
  if (method === 'join') {
    const [pieces, separator] = language === 'python' ? [first, receiver.text] : [receiver, args[0]?.text ?? ','];
    return pieces.items?.length ? joinValues(pieces.items, separator) : undefined;
  }
  if (path === 'shlex.split') return listValue(first.text.split(/\s+/).map(textValue));
  if (RETURNS_ARGUMENT.test(path)) return { text: first.text, items: first.items };
  return RETURNS_RECEIVER.test(method) ? { text: receiver.text } : undefined;
}
