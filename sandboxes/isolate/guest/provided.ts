/**
 * What the isolate offers beyond the language. Each unit is a file in `lib/`, bundled by itself and loaded on first
 * use, so a larger library costs a call nothing.
 */

/** Node modules, and the unit whose default export each one is. After a dot comes another export to take instead. */
export const MODULES: Readonly<Record<string, string>> = {
  assert: 'assert',
  'assert/strict': 'assert.strict',
  buffer: 'buffer',
  console: 'console',
  constants: 'constants',
  crypto: 'crypto',
  events: 'events',
  fs: 'fs',
  'fs/promises': 'fs.promises',
  module: 'module',
  os: 'os',
  path: 'path',
  'path/posix': 'path',
  'path/win32': 'path.win32',
  perf_hooks: 'performance',
  process: 'process',
  querystring: 'querystring',
  readline: 'readline',
  'readline/promises': 'readline.promises',
  stream: 'stream',
  'stream/consumers': 'stream-consumers',
  'stream/promises': 'stream.promises',
  'stream/web': 'web-streams',
  string_decoder: 'string-decoder',
  timers: 'timers',
  'timers/promises': 'timers.promises',
  tty: 'tty',
  url: 'url',
  util: 'util',
  'util/types': 'types',
  zlib: 'zlib',
};

/** Units, and their named exports that are globals. */
export const GLOBALS: Readonly<Record<string, readonly string[]>> = {
  abort: ['AbortController', 'AbortSignal'],
  blob: ['Blob', 'File'],
  buffer: ['Buffer'],
  clone: ['structuredClone'],
  'compression-streams': ['CompressionStream', 'DecompressionStream'],
  console: ['console'],
  crypto: ['crypto', 'Crypto', 'SubtleCrypto'],
  'crypto-subtle': ['CryptoKey'],
  'dom-exception': ['DOMException'],
  'event-target': ['CustomEvent', 'Event', 'EventTarget'],
  fetch: ['fetch', 'Headers', 'Request', 'Response'],
  'form-data': ['FormData'],
  performance: ['performance', 'PerformanceEntry', 'PerformanceMark', 'PerformanceMeasure', 'PerformanceObserver'],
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
