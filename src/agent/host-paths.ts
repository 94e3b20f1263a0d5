/** Takes the host's paths out of text that was written for its operator. */
import { realpathSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { dirname, sep } from 'node:path';
import { PACKAGE_ROOT } from '../paths.ts';
import type { RuntimeServices } from '../runtime/execution.ts';
import type { ToolboxOptions } from './tool.ts';

const STAND_IN = '[host path]';
/** The rest of a path, short of the punctuation after it. */
const REST = String.raw`(?:[^\s"'\`]*[^\s"'\`.,:;)])?`.replaceAll('\\`', '`');
const ANY = new RegExp(String.raw`(?:\b(?:file|unix)://|(?<![\w/:.\]-]))/(?!(?:skill|scratch)\b)[\w.]${REST}`, 'g');

function spellings(path: string): string[] {
  try {
    return [path, realpathSync(path)];
  } catch {
    return [path];
  }
}

/** The longest first, so that a folder with a space in its name goes whole. */
function anyOf(paths: string[]): string {
  const escaped = paths.flatMap(spellings).map((path) => path.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&'));
  return String.raw`(?<![\w.-])(?:${escaped.sort((a, b) => b.length - a.length).join('|')})`;
}

export const withoutAnyPath = (text: string): string => text.replace(ANY, STAND_IN);

/** A URL's path or a JSON pointer looks like any other, so this goes by the folders that the host is known to use. */
export function pathHider(
  { policy, skillDirs: skillFolders, store }: RuntimeServices,
  options: ToolboxOptions,
): (text: string) => string {
  const sources = [...policy.secrets.values().map(({ from }) => from), ...(options.secretSources?.values() ?? [])];
  const known = [
    ...[PACKAGE_ROOT, homedir(), process.cwd(), store.folder, `${tmpdir()}${sep}sandbox-`, options.files ?? sep],
    ...skillFolders,
    ...policy.files.map((file) => dirname(file)),
    ...sources.flatMap((from) => (from.kind === 'file' ? from.path : [])),
  ].filter((path) => path !== dirname(path));
  const ours = new RegExp(String.raw`${anyOf(known)}(?:(?<=-)|(?![\w-]))${REST}`, 'g');
  const shared = options.files && new RegExp(`${anyOf([options.files])}[\\\\/]`, 'g');
  return (text) => (shared ? text.replace(shared, '') : text).replace(ours, STAND_IN);
}
