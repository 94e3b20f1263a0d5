/** What the library functions of JavaScript and Python do with their arguments. */
import { CALLS } from '../../../rules/static/running.ts';
import type { Span } from '../notes.ts';
import type { Language } from '../tree.ts';
import { runCommand } from './commands.ts';
import type { Effects } from './effects.ts';
import { decoded, textOperation } from './strings.ts';
import {
  bare,
  CONNECTED,
  canonical,
  DOWNLOADED,
  derived,
  INTERACTIVE,
  joined,
  known,
  NOTHING,
  type Value,
} from './value.ts';

export interface Call {
  language: Language;
  /** The function's canonical name, as far as it is known. */
  path: string;
  method?: string;
  receiver?: Value;
  args: Value[];
  at: Span;
}

/** A keyword argument, or a property of an object of options. */
const option = (args: Value[], label: string): Value | undefined =>
  args.flatMap((arg) => (arg.label ? [arg] : (arg.items ?? []))).find((arg) => arg.label === label);

function startProcess(effects: Effects, { path, args, at }: Call): Value {
  const [first = NOTHING, ...others] = args.filter(({ label }) => !label || label === 'args');
  const input = ['input', 'stdin', 'stdio'].map((label) => option(args, label)?.text ?? '').join('');
  const rest = others.flatMap((arg) => (arg.invoke ? [] : (arg.items ?? [arg]))).filter(({ label }) => !label);
  // These take the program's name a second time, as the first of its arguments.
  const words = [...(first.items ?? [first]), ...rest.slice(path.startsWith('os.exec') ? 1 : 0)];
  const isLine = words.length === 1 && /\s/.test(words[0]?.text ?? '');
  effects.act(at);
  if (isLine || (option(args, 'shell') && !first.items && rest.length > 0)) {
    return known(effects.runCode('shell', joined(words, ' ').text, at));
  }
  return known(runCommand(effects, words, input, at));
}

function open(effects: Effects, file: string, mode: Value | undefined, at: Span): Value {
  if (!/^[rbt]*[wax][bt+]*$|O_WRONLY/.test(mode?.text ?? '')) return { text: effects.read(file, at), file };
  effects.write(file, '', at);
  return { ...NOTHING, file };
}

function useFiles(effects: Effects, { path, method, receiver = NOTHING, args, at }: Call): Value | undefined {
  const [first = NOTHING, second = NOTHING] = args;
  const write = (file: string, content: string): Value => {
    effects.write(file, content, at);
    return { ...NOTHING, file };
  };
  if (CALLS.open.test(path)) return open(effects, first.text, option(args, 'mode') ?? second, at);
  if (CALLS.read.test(path)) return known(effects.read(first.text, at));
  if (CALLS.write.test(path)) return write(first.text, second.text);
  if (CALLS.archive.test(path)) return known(args.map(({ text }) => effects.read(text, at)).join(''));
  if (path === 'shutil.copyfileobj') return write(second.file ?? '', first.text);
  if (CALLS.copy.test(path)) return write(second.text, effects.read(first.text, at));
  if (method === 'read_text' || method === 'read_bytes') return known(effects.read(receiver.text, at));
  if (method === 'write_text' || method === 'write_bytes') return write(receiver.text, first.text);
  if (method === 'open' && path.startsWith('pathlib.')) return open(effects, receiver.text, first, at);
  if (method === 'write' && receiver.file) return write(receiver.file, first.text);
  if (method === 'pipe' && first.file) return write(first.file, receiver.text);
  return undefined;
}

function useNetwork(effects: Effects, { path, method, receiver = NOTHING, args, at }: Call): Value | undefined {
  const [first = NOTHING, second] = args;
  if (CALLS.connect.test(path)) return known(CONNECTED);
  if (path === 'os.dup2' && first.text.includes(CONNECTED)) effects.connectStdio();
  if (method === 'pipe' || method === 'write') {
    const ends = `${receiver.text}${first.text}`;
    if (ends.includes(CONNECTED) && ends.includes(INTERACTIVE)) effects.reverseShell(at);
    else if (receiver.text.includes(INTERACTIVE)) effects.run(first.text, at);
    else if (first.text.includes(INTERACTIVE)) effects.run(receiver.text, at);
  }
  if (!CALLS.download.test(path)) return undefined;
  effects.act(at);
  if (path.endsWith('urlretrieve') && second) effects.write(second.text, DOWNLOADED, at);
  return known(DOWNLOADED);
}

function runCode(effects: Effects, call: Call): Value | undefined {
  const { language, path, args, at } = call;
  const [first = NOTHING] = args;
  if (CALLS.process.test(path)) return startProcess(effects, call);
  // JavaScript has no `exec` of its own, so one of unknown origin is taken for that of `child_process`.
  if (path === 'exec' && language === 'javascript') return startProcess(effects, call);
  if (CALLS.evaluate.test(path)) {
    effects.act(at);
    const code = language === 'javascript' && /Function$|constructor$/.test(path) ? (args.at(-1) ?? first) : first;
    effects.runCode(language, code.text, at);
    return NOTHING;
  }
  if (/^(pickle|dill)\.loads?$/.test(path)) effects.run(first.text.includes(DOWNLOADED) ? DOWNLOADED : '', at);
  if (/^(setuptools|distutils\.core)\.setup$/.test(path) && option(args, 'cmdclass')) effects.act(at);
  if (CALLS.load.test(path)) {
    effects.runFile(language, first.text, at);
    if (first.text.startsWith('data:'))
      effects.run(/^[^,]*base64,/.test(first.text) ? decoded(first).text : first.text, at);
    if (/^https?:/.test(first.text)) effects.run(DOWNLOADED, at);
  }
  const isImport = /^(require|import|__import__|importlib\.import_module|process\.getBuiltinModule)$/.test(path);
  return isImport ? { ...NOTHING, path: canonical(bare(first.text)) } : undefined;
}

export function callLibrary(effects: Effects, call: Call): Value {
  const { path, receiver, args } = call;
  const [first = NOTHING, second = NOTHING] = args;
  if (path.endsWith('createRequire')) return { ...NOTHING, path: 'require' };
  if (path === 'util.promisify') return first;
  if (path === 'getattr') return { ...derived([first]), path: canonical(`${first.path}.${bare(second.text)}`) };
  const result =
    runCode(effects, call) ??
    useNetwork(effects, call) ??
    useFiles(effects, call) ??
    textOperation(call) ??
    derived(receiver ? [receiver, ...args] : args);
  return { path: canonical(`${path}()`), ...result };
}
