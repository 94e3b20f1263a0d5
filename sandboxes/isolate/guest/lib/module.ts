/** Implements the supported part of `node:module`. */
import { callWorker, codedError, createRequire as requireFrom } from '../core/api.ts';

function createRequire(from: unknown): (specifier: string) => unknown {
  const text = String(from);
  if (!/^(\/|file:)/.test(text)) {
    const message = `The argument 'filename' must be a file URL or an absolute path. Received '${text}'`;
    throw codedError(TypeError, 'ERR_INVALID_ARG_VALUE', message);
  }
  const path = text.startsWith('/') ? text : decodeURIComponent(text.replace(/^file:(\/\/)?|[?#].*/gs, ''));
  // As in Node, a path with a trailing slash is treated as a file in that directory.
  return requireFrom(path.endsWith('/') ? `${path}noop.js` : path);
}

/** Node's full list, not just the supported modules, because packages use it to tell built-ins from packages. */
const builtinModules = callWorker('builtinModules', null).value;

export default {
  createRequire,
  builtinModules,
  isBuiltin: (name: unknown) =>
    typeof name === 'string' && [name, name.replace(/^node:(?!node:)/, '')].some((id) => builtinModules.includes(id)),
};
