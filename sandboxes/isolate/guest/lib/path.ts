/** Implements `node:path` with the path-browserify package, patched to match current Node. */
import type { FormatInputPathObject } from 'node:path';
import packaged from 'path-browserify';
import type { WindowsMethod } from '../../worker/services/system.ts';
import { call, callWorker } from '../core/api.ts';
import { validateObject, validateString } from './support/errors.ts';
import { lazy } from './support/lazy.ts';

const { resolve } = packaged;

/** Validates arguments first, because the package's errors have no `code`. By default all arguments are paths. */
function withValidation<Result>(method: (...paths: string[]) => Result, names?: string[]) {
  return (...paths: string[]) => {
    for (const [index, name] of (names ?? paths.map(() => 'path')).entries()) validateString(name, paths[index]);
    return method(...paths);
  };
}

/** Creates the methods of `path.posix` or `path.win32`, adding Node's argument checks to their implementations. */
const createMethods = (
  sep: string,
  getImplementation: (name: Exclude<WindowsMethod, 'toNamespacedPath'>) => (...paths: string[]) => unknown,
) => ({
  resolve(...paths: string[]) {
    // As in Node, arguments before the last absolute path are not validated.
    const lastAbsolute = paths.findLastIndex((each) => typeof each === 'string' && each[0] === '/');
    const start = sep === '/' ? Math.max(0, lastAbsolute) : 0;
    for (let i = paths.length - 1; i >= start; i--) validateString(`paths[${i}]`, paths[i]);
    return getImplementation('resolve')(...paths.slice(start));
  },
  join: withValidation(getImplementation('join')),
  relative: withValidation(getImplementation('relative'), ['from', 'to']),
  ...Object.fromEntries(
    (['normalize', 'isAbsolute', 'dirname', 'extname', 'parse'] as const).map((name) => {
      const method = getImplementation(name);
      return [name, withValidation((text) => method(text as string), ['path'])];
    }),
  ),
  basename(text: string, suffix?: string) {
    if (suffix !== undefined) validateString('suffix', suffix);
    validateString('path', text);
    return getImplementation('basename')(text, suffix ?? '');
  },
  format(parts: FormatInputPathObject) {
    validateObject('pathObject', parts);
    const dir = parts.dir || parts.root;
    const base = parts.base || `${parts.name || ''}${parts.ext?.replace(/^(?=[^.])/, '.') ?? ''}`;
    return dir ? `${dir}${dir === parts.root ? '' : sep}${base}` : base;
  },
  matchesGlob: (text: unknown, pattern: unknown) =>
    lazy.glob().matchesGlob(text, pattern, sep === '/' ? undefined : 'win32'),
});

/** Few scripts use Windows paths, so these methods are delegated to the worker's Node. */
const createWindowsMethod =
  (method: WindowsMethod) =>
  (...paths: string[]) =>
    callWorker('windowsPath', { method, cwd: call.cwd, paths }).value;

const posix = { ...packaged, resolve: (...paths: string[]) => resolve(call.cwd, ...paths) };
const posixMethods = createMethods('/', (name) => posix[name]);

// Patched in place, because the package's `relative` calls `resolve` through this object.
const path = Object.assign(packaged, posixMethods, { toNamespacedPath: (input: string) => input });

export const win32 = {
  ...createMethods('\\', createWindowsMethod),
  toNamespacedPath: (input: unknown) =>
    typeof input === 'string' && input ? createWindowsMethod('toNamespacedPath')(input) : input,
  sep: '\\',
  delimiter: ';',
  posix: path,
};
for (const variant of [path, win32]) Object.assign(variant, { win32 });

export default path;
