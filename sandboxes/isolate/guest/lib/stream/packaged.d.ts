/** Types for the internal files of readable-stream that this folder imports. */

declare module 'readable-stream/lib/stream.js' {
  const stream: typeof import('node:stream');
  export default stream;
}
declare module 'readable-stream/lib/ours/errors.js' {
  const errors: { codes: Record<string, new (...args: unknown[]) => Error> };
  export default errors;
}
