/** Classifies a file by its name or, failing that, by its shebang line. */
import type { ReadRequest } from '../protocol.ts';
import type { Language } from './syntax-tree.ts';

export type FileKind = Language | 'package' | 'pth' | 'instructions' | 'other-code' | 'data';

const BY_NAME: [FileKind, RegExp][] = [
  ['javascript', /\.([mc]?[jt]s|[jt]sx)$/i],
  ['python', /\.pyw?$/i],
  ['shell', /\.((ba|z|k)?sh|command)$/i],
  ['package', /(^|\/)package\.json$/i],
  ['pth', /\.pth$/i],
  ['instructions', /\.(md|mdx|mdc|markdown|txt|rst|prompt)$|(^|\/)skill\.ya?ml$/i],
  ['other-code', /\.(psm?1|bat|cmd|vbs|rb|pl|php|lua|fish|applescript|go|rs|java|cs|c|cc|cpp|swift|r|ipynb)$/i],
];

const BY_INTERPRETER: [FileKind, RegExp][] = [
  ['javascript', /^(node(js)?|bun|deno|tsx)$/],
  ['python', /^(python[\d.]*|uv)$/],
  ['shell', /^(ba|da|z|k)?sh$/],
];

export function classifyFile({ path, executable }: ReadRequest, text: string): FileKind {
  const byName = BY_NAME.find(([, name]) => name.test(path))?.[0];
  if (byName && byName !== 'instructions') return byName;
  const interpreter = /^#! *(?:\S*\/env +(?:-S +)?)?(?:\S*\/)?(\S+)/.exec(text.slice(0, 256))?.[1];
  if (interpreter) return BY_INTERPRETER.find(([, name]) => name.test(interpreter))?.[0] ?? byName ?? 'other-code';
  // A shell runs an executable text file that has no shebang line as a shell script.
  return byName ?? (executable && /(^|\/)[^./A-Z]+$/.test(path) && !text.includes('\0') ? 'shell' : 'data');
}

export const isInstructions = (path: string): boolean =>
  BY_NAME.some(([kind, name]) => kind === 'instructions' && name.test(path));
