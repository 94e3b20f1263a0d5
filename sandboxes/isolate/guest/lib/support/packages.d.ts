/** path-browserify is a copy of `node:path`, so Node's types describe it. */
declare module 'path-browserify' {
  const path: typeof import('node:path');
  export default path;
}
