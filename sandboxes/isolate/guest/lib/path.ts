/** npm's copy of Node's POSIX `path`, brought up to date. */
import type { FormatInputPathObject } from 'node:path';
import packaged from 'path-browserify';
import { call } from '../core/api.ts';
import { checkString, invalidType } from './support/errors.ts';

const { resolve, format } = packaged;

/** The package's own errors have no `code`. */
function checked<Result>(method: (...paths: string[]) => Result, count?: number) {
  return (...paths: string[]) => {
    for (let index = 0; index < (count ?? paths.length); index++) checkString('path', paths[index]);
    return method(...paths);
  };
}

// Changed in place, because `relative` calls `resolve` through this object.
const path = Object.assign(packaged, {
  resolve: checked((...paths) => resolve(call.cwd, ...paths)),
  join: checked(packaged.join),
  relative: checked(packaged.relative, 2),
  normalize: checked(packaged.normalize, 1),
  isAbsolute: checked(packaged.isAbsolute, 1),
  dirname: checked(packaged.dirname, 1),
  basename: checked(packaged.basename, 1),
  extname: checked(packaged.extname, 1),
  parse: checked(packaged.parse, 1),
  format(parts: FormatInputPathObject) {
    if (typeof parts !== 'object' || parts === null) throw invalidType('pathObject', 'of type object', parts);
    return format({ ...parts, ext: parts.ext?.replace(/^(?=[^.])/, '.') });
  },
  toNamespacedPath: (given: string) => given,
});
Reflect.deleteProperty(path, 'win32');

export default path;
