/**
 * What the isolate offers beyond the language. Each unit is a file in `lib/`, bundled by itself and loaded on first
 * use, so a larger library costs a call nothing.
 */

/** Node modules, and the unit whose default export each one is. */
export const MODULES: Readonly<Record<string, string>> = {
  module: 'module',
};

/** Units, and their named exports that are globals. */
export const GLOBALS: Readonly<Record<string, readonly string[]>> = {};
