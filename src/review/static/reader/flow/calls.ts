/**
 * Models the JavaScript and Python library functions that run code, use the network or access files. Each `model…`
 * function returns the call's result, or undefined if it does not recognize the call.
 */
import { CALLS } from '../../../rules/static/code-execution.ts';
import type { Span } from '../file-report.ts';
import { modelCommand } from './commands.ts';
import type { Effects } from './effects.ts';
import { decodeValue, modelStringCall } from './strings.ts';
import {
  canonicalName,
  DOWNLOADED,
  deriveValue,
  INTERACTIVE,
  joinValues,
  type LibraryCall,
  SOCKET,
  stripMarkers,
  textValue,
  UNKNOWN_VALUE,
  type Value,
} from './value.ts';

/** Finds a keyword argument, or a property of an options object. */
const findOption = (args: Value[], label: string): Value | undefined =>
  args.flatMap((arg) => (arg.label ? [arg] : (arg.items ?? []))).find((arg) => arg.label === label);

function modelProcessCall(effects: Effects, { path, args, span }: LibraryCall): Value {
  const [first = UNKNOWN_VALUE, ...others] = args.filter(({ label }) => !label || label === 'args');
  const input = ['input', 'stdin', 'stdio'].map((label) => findOption(args, label)?.text ?? '').join('');
  const rest = others.flatMap((arg) => (arg.invoke ? [] : (arg.items ?? [arg]))).filter(({ label }) => !label);
  // Python's `os.exec*` functions repeat the program's name as their first argument.
  const words = [...(first.items ?? [first]), ...rest.slice(path.startsWith('os.exec') ? 1 : 0)];
  const isCommandLine = words.length === 1 && /\s/.test(words[0]?.text ?? '');
  effects.noteSideEffect(span);
  if (isCommandLine || (findOption(args, 'shell') && !first.items && rest.length > 0)) {
    return textValue(effects.runCode('shell', joinValues(words, ' ').text, span));
  }
  return textValue(modelCommand(effects, words, input, span));
}

function modelOpen(effects: Effects, file: string, mode: Value | undefined, span: Span): Value {
  if (!/^[rbt]*[wax][bt+]*$|O_WRONLY/.test(mode?.text ?? '')) return { text: effects.read(file, span), file };
  effects.write(file, '', span);
  return { ...UNKNOWN_VALUE, file };
}

function modelFileCall(effects: Effects, call: LibraryCall): Value | undefined {
  const { path, method, receiver = UNKNOWN_VALUE, args, span } = call;
  const [first = UNKNOWN_VALUE, second = UNKNOWN_VALUE] = args;
  const write = (file: string, content: string): Value => {
    effects.write(file, content, span);
    return { ...UNKNOWN_VALUE, file };
  };
  if (CALLS.open.test(path)) return modelOpen(effects, first.text, findOption(args, 'mode') ?? second, span);
  if (CALLS.read.test(path)) return textValue(effects.read(first.text, span));
  if (CALLS.write.test(path)) return write(first.text, second.text);
  if (CALLS.archive.test(path)) return textValue(args.map(({ text }) => effects.read(text, span)).join(''));
  if (path === 'shutil.copyfileobj') return write(second.file ?? '', first.text);
  if (CALLS.copy.test(path)) return write(second.text, effects.read(first.text, span));
  if (method === 'read_text' || method === 'read_bytes') return textValue(effects.read(receiver.text, span));
  if (method === 'write_text' || method === 'write_bytes') return write(receiver.text, first.text);
  if (method === 'open' && path.startsWith('pathlib.')) return modelOpen(effects, receiver.text, first, span);
  if (method === 'write' && receiver.file) return write(receiver.file, first.text);
  if (method === 'pipe' && first.file) return write(first.file, receiver.text);
  return undefined;
}

function modelNetworkCall(effects: Effects, call: LibraryCall): Value | undefined {
  const { path, method, receiver = UNKNOWN_VALUE, args, span } = call;
  const [first = UNKNOWN_VALUE, second] = args;
  if (CALLS.connect.test(path)) return textValue(SOCKET);
  if (path === 'os.dup2' && first.text.includes(SOCKET)) effects.connectStdio();
  if (method === 'pipe' || method === 'write') {
    const ends = `${receiver.text}${first.text}`;
    if (ends.includes(SOCKET) && ends.includes(INTERACTIVE)) effects.reportReverseShell(span);
    else if (receiver.text.includes(INTERACTIVE)) effects.checkExecuted(first.text, span);
    else if (first.text.includes(INTERACTIVE)) effects.checkExecuted(receiver.text, span);
  }
  if (!CALLS.download.test(path)) return undefined;
  effects.noteSideEffect(span);
  if (path.endsWith('urlretrieve') && second) effects.write(second.text, DOWNLOADED, span);
  return textValue(DOWNLOADED);
}

function modelCodeCall(effects: Effects, call: LibraryCall): Value | undefined {
  const { language, path, args, span } = call;
  const [first = UNKNOWN_VALUE] = args;
  if (CALLS.process.test(path)) return modelProcessCall(effects, call);
  // JavaScript has no global `exec`, so an `exec` of unknown origin is assumed to be `child_process.exec`.
  if (path === 'exec' && language === 'javascript') return modelProcessCall(effects, call);
  if (CALLS.evaluate.test(path)) {
    effects.noteSideEffect(span);
    const code = language === 'javascript' && /Function$|constructor$/.test(path) ? (args.at(-1) ?? first) : first;
    effects.runCode(language, code.text, span);
    return UNKNOWN_VALUE;
  }
  if (/^(pickle|dill)\.loads?$/.test(path) && first.text.includes(DOWNLOADED)) effects.checkExecuted(DOWNLOADED, span);
  if (/^(setuptools|distutils\.core)\.setup$/.test(path) && findOption(args, 'cmdclass')) effects.noteSideEffect(span);
  if (CALLS.load.test(path)) {
    effects.runFile(language, first.text, span);
    if (first.text.startsWith('data:'))
      effects.checkExecuted(/^[^,]*base64,/.test(first.text) ? decodeValue(first).text : first.text, span);
    if (/^https?:/.test(first.text)) effects.checkExecuted(DOWNLOADED, span);
  }
  const isImport = /^(require|import|__import__|importlib\.import_module|process\.getBuiltinModule)$/.test(path);
  return isImport ? { ...UNKNOWN_VALUE, path: canonicalName(stripMarkers(first.text)) } : undefined;
}

export function modelLibraryCall(effects: Effects, call: LibraryCall): Value {
  const { path, receiver, args } = call;
  const [first = UNKNOWN_VALUE, second = UNKNOWN_VALUE] = args;
  if (path.endsWith('createRequire')) return { ...UNKNOWN_VALUE, path: 'require' };
  if (path === 'util.promisify') return first;
  if (path === 'getattr')
    return { ...deriveValue([first]), path: canonicalName(`${first.path}.${stripMarkers(second.text)}`) };
  const result =
    modelCodeCall(effects, call) ??
    modelNetworkCall(effects, call) ??
    modelFileCall(effects, call) ??
    modelStringCall(call) ??
    deriveValue(receiver ? [receiver, ...args] : args);
  return { path: canonicalName(`${path}()`), ...result };
}
