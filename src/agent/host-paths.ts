/** Removes the host's file paths from messages and logs before a model sees them. */
import { realpathSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { dirname, sep } from 'node:path';
import { tryOrUndefined } from '../errors.ts';
import { PACKAGE_ROOT } from '../paths.ts';
import type { RuntimeServices } from '../runtime/services.ts';
import type { ToolboxOptions } from './types.ts';

const PLACEHOLDER = '[host path]';
/** Matches the remainder of a path, without any punctuation that follows the path. */
const PATH_TAIL = String.raw`(?:[^\s"'\`]*[^\s"'\`.,:;)])?`.replaceAll('\\`', '`');
const ANY_ABSOLUTE_PATH = new RegExp(
  String.raw`(?:\b(?:file|unix)://|(?<![\w/:.\]-]))/(?!(?:skill|scratch)\b)[\w.]${PATH_TAIL}`,
  'g',
);

const withRealPath = (path: string): string[] => [path, tryOrUndefined(() => realpathSync(path)) ?? path];

/** Matches any of `paths`. The longest is tried first, so that a directory name with a space is matched in full. */
function patternFor(paths: string[]): string {
  const escaped = paths.flatMap(withRealPath).map((path) => RegExp.escape(path));
  return String.raw`(?<![\w.-])(?:${escaped.sort((a, b) => b.length - a.length).join('|')})`;
}

export const redactAllPaths = (text: string): string => text.replace(ANY_ABSOLUTE_PATH, PLACEHOLDER);

/** Redacts only paths under directories that the host is known to use, so that URL paths and JSON pointers survive. */
export function createPathRedactor({ policy, skillDirs, store }: RuntimeServices, options: ToolboxOptions) {
  const sources = [...policy.secrets.values().map(({ from }) => from), ...(options.secretSources?.values() ?? [])];
  const known = [
    ...[PACKAGE_ROOT, homedir(), process.cwd(), store.dir, `${tmpdir()}${sep}sandbox-`, options.files ?? sep],
    ...skillDirs,
    ...policy.files.map((file) => dirname(file)),
    ...sources.flatMap((from) => (from.kind === 'file' ? from.path : [])),
  ].filter((path) => path !== dirname(path));
  const hostPaths = new RegExp(String.raw`${patternFor(known)}(?:(?<=-)|(?![\w-]))${PATH_TAIL}`, 'g');
  const ownDirs = [options.files ?? [], options.workspace ?? []].flat();
  const inOwnDir = ownDirs.length > 0 && new RegExp(`${patternFor(ownDirs)}[\\\\/]`, 'g');
  const workspace = options.workspace && new RegExp(String.raw`${patternFor([options.workspace])}(?![\w-]|\.\w)`, 'g');
  // Paths in the files directory and the workspace become relative, which is how the model names them.
  return (text: string) => {
    const relative = inOwnDir ? text.replace(inOwnDir, '') : text;
    return (workspace ? relative.replace(workspace, '[project]') : relative).replace(hostPaths, PLACEHOLDER);
  };
}
