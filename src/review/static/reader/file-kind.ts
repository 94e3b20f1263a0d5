/** Classifies a file by its name or, failing that, by its shebang line. */
import type { ReadRequest } from '../protocol.ts';
import type { Language } from './syntax-tree.ts';

export type FileKind = Language | 'package' | 'pth' | 'instructions' | 'other-code' | 'data';

const BY_NAME: [FileKind, RegExp][] = [
  ['javascript', /\.([mc]?[jt]s|[jt]sx)$/i],
  ['python', /\.pyw?$/i],
  ['shell', /\.((ba|z|k)?sh|command)$/i],
  // A shell runs or sources these, so they need no shebang line.
  ['shell', /(^|\/)\.(envrc|(ba|z)shrc|zshenv|(bash_|z)?profile|(husky|githooks|git\/hooks)\/[\w-]+)$/],
  ['package', /(^|\/)package\.json$/i],
  ['pth', /\.pth$/i],
  ['instructions', /\.(md|mdx|mdc|markdown|txt|rst|prompt)$|(^|\/)(skill\.ya?ml|\.(cursor|windsurf|cline|roo)rules)$/i],
  ['other-code', /\.(psm?1|bat|cmd|vbs|rb|pl|php|lua|fish|applescript|go|rs|java|cs|c|cc|cpp|swift|r|ipynb)$/i],
];

const BY_INTERPRETER: [FileKind, RegExp][] = [
  ['javascript', /^(node(js)?|bun|deno|tsx)$/],
  ['python', /^(python[\d.]*|uv)$/],
  ['shell', /^(ba|da|z|k)?sh$/],
];

export function classifyFile({ path, executable }: ReadRequest, text: string): FileKind {
  const byName = BY_NAME.find(([, name]) => name.test(path))?.[0];
  // A git hook's shebang line decides its language, if it has one.
  if (byName && byName !== 'instructions' && !/(husky|hooks)\/[\w-]+$/.test(path)) return byName;
  const interpreter = /^#! *(?:\S*\/env +(?:-S +)?)?(?:\S*\/)?(\S+)/.exec(text.slice(0, 256))?.[1];
  if (interpreter) return BY_INTERPRETER.find(([, name]) => name.test(interpreter))?.[0] ?? byName ?? 'other-code';
  // A shell runs an executable text file that has no shebang line as a shell script.
  return byName ?? (executable && /(^|\/)[^./A-Z]+$/.test(path) && !text.includes('\0') ? 'shell' : 'data');
}

/** Whether a block's label names a programming language that has no parser. */
export const isOtherCode = (label: string): boolean =>
  /^(powershell|pwsh|batch|ruby|perl|golang|rust|csharp)$/.test(label) ||
  BY_NAME.some(([kind, name]) => kind === 'other-code' && name.test(`.${label}`));

export const isInstructions = (path: string): boolean =>
  BY_NAME.some(([kind, name]) => kind === 'instructions' && name.test(path));

/** Recognizes code that has no label or extension by how it imports modules. */
export function guessLanguage(code: string): Language | undefined {
  // In a here-document, the code is part of a shell command.
  const [start = ''] = code.slice(0, 2000).split('<<');
  if (/^(import [\w., ]+(;|$)|from [\w.]+ import )/m.test(start)) return 'python';
  return /^((const|let|var) .{1,80}= ?)?require\(|^import .{1,200} from ['"]/m.test(start) ? 'javascript' : undefined;
}
