/** Implements `fs.glob` and `path.matchesGlob` with minimatch, as Node does. It is large, so it is loaded lazily. */
import type { Dirent } from 'node:fs';
import path from 'node:path';
import { GLOBSTAR, Minimatch, type ParseReturnFiltered } from 'minimatch';
import { toPathString } from './fs/paths.ts';
import { ignoreErrors, invalidTypeError, validateString } from './support/errors.ts';
import { lazy } from './support/lazy.ts';

export interface GlobOptions {
  cwd?: unknown;
  exclude?: string[] | ((entry: string | Dirent) => boolean);
  withFileTypes?: boolean;
}

const MATCH_OPTIONS = { windowsPathsNoEscape: true, nonegate: true, nocomment: true, optimizationLevel: 2 };
const compile = (pattern: string, platform: 'linux' | 'win32' = 'linux') =>
  new Minimatch(pattern, { ...MATCH_OPTIONS, platform });

export function matchesGlob(text: unknown, pattern: unknown, platform?: 'win32'): boolean {
  validateString('path', text);
  validateString('pattern', pattern);
  return compile(pattern, platform).match(text);
}

export function glob(input: unknown, { cwd = '.', exclude, withFileTypes }: GlobOptions = {}): (string | Dirent)[] {
  const fs = lazy.fs();
  const patterns = (Array.isArray(input) ? input : [input]).map((pattern) => {
    validateString('patterns', pattern);
    return compile(pattern);
  });
  if (exclude !== undefined && typeof exclude !== 'function' && !Array.isArray(exclude))
    throw invalidTypeError('options.exclude', 'of type function or string[]', exclude);
  const root = toPathString(cwd, 'options.cwd');
  const toAbsolute = (found: string) => path.resolve(root, found);
  // An unreadable path simply matches nothing.
  const tryStat = (found: string) => ignoreErrors(() => fs.statSync(toAbsolute(found)));
  const tryReaddir = (dir: string) =>
    ignoreErrors(() => fs.readdirSync(toAbsolute(dir), { withFileTypes: true })) ?? [];

  function toResult(found: string): string | Dirent {
    if (!withFileTypes) return found;
    const place = path.isAbsolute(found) ? found : path.join(root, found);
    return Reflect.construct(fs.Dirent, [path.basename(place), tryStat(found)?.isFile() ? 1 : 2, path.dirname(place)]);
  }

  const excludePatterns = Array.isArray(exclude) ? exclude.map((pattern) => compile(toAbsolute(pattern))) : [];
  /** Node passes `exclude` sometimes an entry's name and sometimes its path, and scripts test for either. */
  const isExcluded = (found: string) =>
    typeof exclude === 'function'
      ? exclude(toResult(found)) || (!withFileTypes && exclude(path.basename(found)))
      : excludePatterns.some((pattern) => pattern.match(toAbsolute(found)));

  const results = new Set<string>();
  /** Prevents each additional `**` in a pattern from multiplying the work. */
  const visited = new Set<string>();

  function visit(current: string, isDir: boolean, parts: ParseReturnFiltered[], index: number): void {
    const part = parts[index];
    if (visited.has(`${index}/${current}`)) return;
    visited.add(`${index}/${current}`);
    const enter = (name: string, isDir: boolean, next: number) => {
      const child = path.join(current, name);
      if (!isExcluded(child)) visit(child, isDir, parts, next);
    };
    if (part === undefined) results.add(current);
    else if (!isDir) return;
    else if (part === '') visit(index === 0 ? '/' : current, true, parts, index + 1);
    else if (typeof part === 'string') {
      const kind = tryStat(path.join(current, part));
      if (kind) enter(part, kind.isDirectory(), index + 1);
    } else {
      if (part === GLOBSTAR) visit(current, true, parts, index + 1);
      for (const entry of tryReaddir(current)) {
        const isDirectory = entry.isDirectory();
        if (part !== GLOBSTAR) {
          if (part.test(entry.name)) enter(entry.name, isDirectory, index + 1);
        } else if (!entry.name.startsWith('.') && (isDirectory || index === parts.length - 1))
          enter(entry.name, isDirectory, isDirectory ? index : index + 1);
      }
    }
  }

  for (const parts of tryStat('.') ? patterns.flatMap(({ set }) => set) : []) {
    visited.clear();
    visit('.', true, parts, 0);
  }
  return Array.from(results, toResult);
}
