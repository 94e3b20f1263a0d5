/** path-browserify is a copy of `node:path`, so Node's types describe it. */

/** These packages copy a module of Node's, so Node's types describe them. */
declare module 'path-browserify' {
  const path: typeof import('node:path');
  export default path;
}
