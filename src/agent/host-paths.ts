/** Takes the host's paths out of text that was written for its operator. */
import { realpathSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { dirname, sep } from 'node:path';
import { PACKAGE_ROOT } from '../paths.ts';
import type { RuntimeServices } from '../runtime/services.ts';
import type { ToolboxOptions } from './types.ts';

const PLACEHOLDER = '[host path]';
/** The rest of a path, short of the punctuation after it. */
const PATH_TAIL = String.raw`(?:[^\s"'\`]*[^\s"'\`.,:;)])?`.replaceAll('\\`', '`');
const ANY_ABSOLUTE_PATH = new RegExp(
  String.raw`(?:\b(?:file|unix)://|(?<![\w/:.\]-]))/(?!(?:skill|scratch)\b)[\w.]${PATH_TAIL}`,
  'g',
);

function withRealPath(path: string): string[] {
  try {
    return [path, realpathSync(path)];
  } catch {
    return [path];
  }
}

/** The longest first, so that a folder with a space in its name goes whole. */
function patternFor(paths: string[]): string {
  const escaped = paths.flatMap(withRealPath).map((path) => path.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&'));
  return String.raw`(?<![\w.-])(?:${escaped.sort((a, b) => b.length - a.length).join('|')})`;
}

export const redactAllPaths = (text: string): string => text.replace(ANY_ABSOLUTE_PATH, PLACEHOLDER);

/** A URL's path or a JSON pointer looks like any other, so this goes by the folders that the host is known to use. */
export function createPathRedactor(
  { policy, skillDirs: skillFolders, store }: RuntimeServices,
  options: ToolboxOptions,
): (text: string) => string {
  const sources = [...policy.secrets.values().map(({ from }) => from), ...(options.secretSources?.values() ?? [])];
  const known = [
    ...[PACKAGE_ROOT, homedir(), process.cwd(), store.dir, `${tmpdir()}${sep}sandbox-`, options.files ?? sep],
    ...skillFolders,
    ...policy.files.map((file) => dirname(file)),
    ...sources.flatMap((from) => (from.kind === 'file' ? from.path : [])),
  ].filter((path) => path !== dirname(path));
  const hostPaths = new RegExp(String.raw`${patternFor(known)}(?:(?<=-)|(?![\w-]))${PATH_TAIL}`, 'g');
  const shared = options.files && new RegExp(`${patternFor([options.files])}[\\\\/]`, 'g');
  return (text) => (shared ? text.replace(shared, '') : text).replace(hostPaths, PLACEHOLDER);
}
