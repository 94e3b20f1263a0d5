import { createRequire as requireFrom } from '../core/api.ts';
import { MODULES } from '../provided.ts';

function createRequire(from: string | URL): (specifier: string) => unknown {
  const text = String(from);
  return requireFrom(text.startsWith('file://') ? decodeURIComponent(text.slice('file://'.length)) : text);
}

export default {
  createRequire,
  builtinModules: Object.keys(MODULES),
  isBuiltin: (name: string) => Object.hasOwn(MODULES, name.replace(/^node:/, '')),
};
