/** These packages copy a module of Node's, so Node's types describe them. */
declare module 'path-browserify' {
  const path: typeof import('node:path');
  export default path;
}
declare module 'events/events.js' {
  export { EventEmitter as default } from 'node:events';
}
declare module 'readable-stream/lib/ours/browser.js' {
  const stream: typeof import('node:stream');
  export default stream;
}
declare module 'string_decoder/lib/string_decoder.js' {
  export { StringDecoder } from 'node:string_decoder';
}
