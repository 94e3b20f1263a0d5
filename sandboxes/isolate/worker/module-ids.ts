/**
 * What the resolver calls a module:
 * - `/skill/a.js`, one of the skill's files
 * - `/skill/a.js\0?query`, a further instance of it. No path has a NUL.
 * - `node:fs`
 * - `data:text/javascript,…`
 * - `absent:` and a file or one of Node's modules, which gets a stand-in
 */
export const STUB_PREFIX = 'absent:';

export const withQuery = (path: string, query: string): string => (query ? `${path}\0${query}` : path);

export const fileOf = (id: string): string => (id.startsWith('/') ? (id.split('\0', 1)[0] ?? id) : id);

/** Stands in for `import` in `import()`, with the same length. V8's own would leave the worker's thread. */
export const DYNAMIC_IMPORT = '$mport';
