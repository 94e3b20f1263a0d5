/**
 * What the isolate offers beyond the language. Each unit is a file in `lib/`, bundled by itself and loaded on first
 * use, so a larger library costs a call nothing.
 */

/** Node modules, and the unit whose default export each one is. After a dot comes another export to take instead. */
export const MODULES: Readonly<Record<string, string>> = {
  buffer: 'buffer',
  console: 'console',
  crypto: 'crypto',
  events: 'events',
  fs: 'fs',
  'fs/promises': 'fs.promises',
  module: 'module',
  net: 'net',
  os: 'os',
  path: 'path',
  'path/posix': 'path',
  perf_hooks: 'performance',
  process: 'process',
  querystring: 'querystring',
  stream: 'stream',
  'stream/promises': 'stream.promises',
  'stream/web': 'web-streams',
  string_decoder: 'string-decoder',
  timers: 'timers',
  'timers/promises': 'timers.promises',
  tty: 'tty',
  url: 'url',
  util: 'util',
  'util/types': 'types',
};

/** Units, and their named exports that are globals. */
export const GLOBALS: Readonly<Record<string, readonly string[]>> = {
  abort: ['AbortController', 'AbortSignal'],
  blob: ['Blob', 'File'],
  buffer: ['Buffer'],
  clone: ['structuredClone'],
  console: ['console'],
  crypto: ['crypto'],
  'dom-exception': ['DOMException'],
  'event-target': ['CustomEvent', 'Event', 'EventTarget'],
  fetch: ['fetch', 'Headers', 'Request', 'Response'],
  'form-data': ['FormData'],
  performance: ['performance'],
  process: ['process'],
  text: ['atob', 'btoa', 'TextDecoder', 'TextEncoder'],
  timers: [
    'clearImmediate',
    'clearInterval',
    'clearTimeout',
    'queueMicrotask',
    'setImmediate',
    'setInterval',
    'setTimeout',
  ],
  url: ['URL', 'URLSearchParams'],
  'web-streams': ['ReadableStream', 'TextDecoderStream', 'TextEncoderStream', 'TransformStream', 'WritableStream'],
};
