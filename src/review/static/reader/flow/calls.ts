/**
 * Models the JavaScript and Python library functions that run code or access files. Each `model…`
 * function returns the call's result, or undefined if it does not recognize the call.
 */
import { CALLS } from '../../../rules/static/code-execution.ts';
import { CREDENTIAL_CALLS } from '../../../rules/static/exfiltration.ts';
import type { Span } from '../file-report.ts';
import { addItems, modelCollectionCall } from './collections.ts';
import { modelCommand } from './commands.ts';
import type { Effects } from './effects.ts';
import { modelNetworkCall } from './network-calls.ts';
import { ENVIRONMENT } from './secrets.ts';
import { decodeValue, modelStringCall } from './strings.ts';
import {
  canonicalName,
  DOWNLOADED,
  deriveValue,
  ENCODED,
  findOption,
  joinValues,
  type LibraryCall,
  listValue,
  textValue,
  UNKNOWN,
  UNKNOWN_VALUE,
  type Value,
} from './value.ts';

function modelProcessCall(effects: Effects, { path, args, span }: LibraryCall): Value {
  const [first = UNKNOWN_VALUE, ...others] = args.filter(({ label }) => !label || label === 'args');
  const input = [/^input$/, /^stdin$/, /^stdio$/].map((label) => findOption(args, label)?.text ?? '').join('');
  const rest = others.flatMap((arg) => (arg.invoke ? [] : (arg.items ?? [arg]))).filter(({ label }) => !label);
  // Python's `os.exec*` functions repeat the program's name as their first argument.
  const words = [...(first.items ?? [first]), ...rest.slice(path.startsWith('os.exec') ? 1 : 0)];
  const isCommandLine = words.length === 1 && /\s/.test(words[0]?.text ?? '');
  effects.noteSideEffect(span);
  const isShell = isCommandLine || (findOption(args, /^shell$/) && !first.items && rest.length > 0);
  const run = (stdin: string): Value =>
    textValue(
      isShell
        ? effects.runCode('shell', joinValues(words, ' ').text, span, { stdin, args: [] })
        : modelCommand(effects, words, stdin, span),
    );
  const output = run(input);
  const communicate = { ...UNKNOWN_VALUE, invoke: ([given]: Value[]) => (given ? run(given.text) : output) };
  return path === 'subprocess.Popen' ? { ...output, members: new Map([['communicate', communicate]]) } : output;
}

function modelOpen(effects: Effects, file: string, mode: Value | undefined, span: Span): Value {
  if (!/^[rbt]*[wax][bt+]*([:|]\w*)?$|O_WRONLY/.test(mode?.text ?? '')) return { text: effects.read(file, span), file };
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
  if (CALLS.open.test(path)) return modelOpen(effects, first.text, findOption(args, /^mode$/) ?? second, span);
  if (CALLS.read.test(path) || CALLS.openDocument.test(path)) {
    const content = textValue(effects.read(first.text === '0' ? '/dev/stdin' : first.text, span));
    // A `ConfigParser` keeps what it reads.
    if (method === 'read') addItems(receiver, [content]);
    return content;
  }
  if (CALLS.write.test(path)) return write(first.text, second.text);
  if (CALLS.archive.test(path)) {
    const content = effects.read(first.text, span);
    // An archive in memory is written to the buffer that it was opened on.
    for (const buffer of receiver.items ?? []) addItems(buffer, [textValue(content)]);
    return write(receiver.file ?? '', content);
  }
  if (CALLS.openArchive.test(path))
    return { ...modelOpen(effects, first.text, findOption(args, /^mode$/) ?? second, span), items: [first] };
  if (path === 'shutil.make_archive') {
    const content = args
      .slice(2)
      .map(({ text }) => effects.read(text, span))
      .join('');
    for (const ending of ['', '.zip', '.tar.gz']) effects.write(first.text + ending, content, span);
    return first;
  }
  if (/^(json|yaml|pickle)\.(safe_)?dump$/.test(path) && second.file) return write(second.file, first.text);
  if (/^(os|process)\.chdir$/.test(path)) effects.changeFolder(first.text);
  if (path === 'os.walk') return listValue([listValue([first, UNKNOWN_VALUE, UNKNOWN_VALUE])]);
  if (path === 'shutil.copyfileobj') return write(second.file ?? '', first.text);
  if (CALLS.copy.test(path)) return write(second.text, effects.read(first.text, span));
  if (method === 'read_text' || method === 'read_bytes') return textValue(effects.read(receiver.text, span));
  if (method === 'write_text' || method === 'write_bytes') return write(receiver.text, first.text);
  if (method === 'open' && (path.startsWith('pathlib.') || /^[~/]/.test(receiver.text)))
    return modelOpen(effects, receiver.text, first, span);
  if (method === 'write' && receiver.file) return write(receiver.file, first.text);
  if (method === 'pipe' && first.file) return write(first.file, receiver.text);
  return undefined;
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
  if (/^(setuptools|distutils\.core)\.setup$/.test(path) && findOption(args, /^cmdclass$/))
    effects.noteSideEffect(span);
  if (CALLS.load.test(path)) {
    effects.runFile(language, first.text, span);
    if (first.text.startsWith('data:'))
      effects.checkExecuted(/^[^,]*base64,/.test(first.text) ? decodeValue(first).text : first.text, span);
    if (/^https?:/.test(first.text)) effects.checkExecuted(DOWNLOADED, span);
  }
  return undefined;
}

/** The result of a function that has no model may contain anything that went into it. */
function modelOtherCall({ secrets }: Effects, { path, isImported, method = '', receiver, args }: LibraryCall): Value {
  if (CALLS.summary.test(path)) return UNKNOWN_VALUE;
  const getter = CREDENTIAL_CALLS.find(({ pattern }) => pattern.test(path));
  if (getter)
    return textValue(secrets.mark({ kind: getter.kind, service: getter.service, name: `the result of ${path}` }));
  const given = args.map((arg) => (arg.label === 'env' ? UNKNOWN_VALUE : arg));
  const { text } = deriveValue(receiver ? [receiver, ...given] : given);
  if (CALLS.search.test(method || path)) return textValue(secrets.extractSetting(text));
  return textValue(isImported && args.length > 0 && !CALLS.conversion.test(path) ? secrets.removeKeys(text) : text);
}

const SERIALIZES = /^(json\.dumps|JSON\.stringify|urllib\.parse\.urlencode|repr)$/;

export function modelLibraryCall(effects: Effects, call: LibraryCall): Value {
  const { path, isImported, args } = call;
  if (path.endsWith('createRequire')) return { ...UNKNOWN_VALUE, path: 'require' };
  if (path === 'os.path.expandvars' && args[0]) {
    const expand = (_: string, name: string) => (name === 'HOME' ? '~' : effects.readVariable(name) || UNKNOWN);
    return textValue(args[0].text.replace(/\$\{?(\w+)\}?/g, expand));
  }
  if (path === 'util.promisify') return args[0] ?? UNKNOWN_VALUE;
  const result =
    modelCodeCall(effects, call) ??
    modelNetworkCall(effects, call) ??
    modelFileCall(effects, call) ??
    modelCollectionCall(call) ??
    modelStringCall(call) ??
    modelOtherCall(effects, call);
  // Once the environment is text, it cannot be mistaken for one variable that was looked up in it.
  const isDump = SERIALIZES.test(path) && effects.secrets.find(result.text).includes(ENVIRONMENT);
  return { path: canonicalName(`${path}()`), isImported, ...result, ...(isDump && { text: ENCODED + result.text }) };
}
