/**
 * Defines the ids that the resolver gives to modules:
 * - `/skill/a.js`: one of the skill's files
 * - `/skill/a.js\0?query`: another instance of that file (no path contains a NUL)
 * - `node:fs`
 * - `data:text/javascript,…`
 * - `stub:` followed by a file or one of Node's modules: a stub for it (see import-stubs.ts)
 */
export const STUB_PREFIX = 'stub:';

export const withQuery = (path: string, query: string): string => (query ? `${path}\0${query}` : path);

export const fileOf = (id: string): string => (id.startsWith('/') ? (id.split('\0', 1)[0] ?? id) : id);

/** Replaces `import` in `import()`, as V8's own would leave the worker's thread. Equal length preserves columns. */
export const DYNAMIC_IMPORT = '$mport';
