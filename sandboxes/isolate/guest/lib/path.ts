/** npm's copy of Node's POSIX `path`, brought up to date. */
import type { FormatInputPathObject } from 'node:path';
import packaged from 'path-browserify';
import type { WindowsMethod } from '../../worker/services/system.ts';
import { call, service } from '../core/api.ts';
import { checkString, invalidType } from './support/errors.ts';
import { lazy } from './support/lazy.ts';

const { resolve } = packaged;

/** The package's own errors have no `code`. Without `names`, every argument is a path. */
function checked<Result>(method: (...paths: string[]) => Result, names?: string[]) {
  return (...paths: string[]) => {
    for (const [index, name] of (names ?? paths.map(() => 'path')).entries()) checkString(name, paths[index]);
    return method(...paths);
  };
}

/** The same checks for either flavour. `of` gives the method that does the work. */
const methods = (
  sep: string,
  of: (name: Exclude<WindowsMethod, 'toNamespacedPath'>) => (...paths: string[]) => unknown,
) => ({
  resolve(...paths: string[]) {
    // As in Node, what comes before the last absolute path is never looked at.
    const start =
      sep === '/'
        ? Math.max(
            0,
            paths.findLastIndex((each) => typeof each === 'string' && each[0] === '/'),
          )
        : 0;
    for (let at = paths.length - 1; at >= start; at--) checkString(`paths[${at}]`, paths[at]);
    return of('resolve')(...paths.slice(start));
  },
  join: checked(of('join')),
  relative: checked(of('relative'), ['from', 'to']),
  ...Object.fromEntries(
    (['normalize', 'isAbsolute', 'dirname', 'extname', 'parse'] as const).map((name) => {
      const method = of(name);
      return [name, checked((text) => method(text as string), ['path'])];
    }),
  ),
  basename(text: string, suffix?: string) {
    if (suffix !== undefined) checkString('suffix', suffix);
    checkString('path', text);
    return of('basename')(text, suffix ?? '');
  },
  format(parts: FormatInputPathObject) {
    if (typeof parts !== 'object' || parts === null) throw invalidType('pathObject', 'of type object', parts);
    const folder = parts.dir || parts.root;
    const base = parts.base || `${parts.name || ''}${parts.ext?.replace(/^(?=[^.])/, '.') ?? ''}`;
    return folder ? `${folder}${folder === parts.root ? '' : sep}${base}` : base;
  },
  matchesGlob: (text: unknown, pattern: unknown) =>
    lazy.glob().matchesGlob(text, pattern, sep === '/' ? undefined : 'win32'),
});

/** Few scripts use Windows paths, so the worker's Node works them out. */
const onWindows =
  (method: WindowsMethod) =>
  (...paths: string[]) =>
    service('windowsPath', { method, cwd: call.cwd, paths }).value;

const posix = { ...packaged, resolve: (...paths: string[]) => resolve(call.cwd, ...paths) };

// Changed in place, because `relative` calls `resolve` through this object.
const path = Object.assign(
  packaged,
  methods('/', (name) => posix[name]),
  { toNamespacedPath: (given: string) => given },
);

export const win32 = {
  ...methods('\\', onWindows),
  toNamespacedPath: (given: unknown) =>
    typeof given === 'string' && given ? onWindows('toNamespacedPath')(given) : given,
  sep: '\\',
  delimiter: ';',
  posix: path,
};
for (const flavour of [path, win32]) Object.assign(flavour, { win32 });

export default path;
