/** Accessors that load a library module on demand. A static `import` would load it together with the importer. */
import { requireBuiltin, requireLib } from '../../core/api.ts';

export const lazy = {
  abort: () => requireLib('abort') as typeof import('../abort.ts'),
  blob: () => requireLib('blob') as typeof import('../blob.ts'),
  bodyStreams: () => requireLib('body-streams') as typeof import('../body-streams.ts'),
  buffer: () => requireBuiltin('buffer') as typeof import('node:buffer'),
  ciphers: () => requireLib('crypto-ciphers') as typeof import('../crypto-ciphers.ts'),
  compare: () => requireLib('compare') as typeof import('../compare.ts'),
  domException: () => requireLib('dom-exception') as typeof import('../dom-exception.ts'),
  fileHandle: () => requireLib('file-handle') as typeof import('../file-handle.ts'),
  fileStreams: () => requireLib('file-streams') as typeof import('../file-streams.ts'),
  formData: () => requireLib('form-data') as typeof import('../form-data.ts'),
  fs: () => requireBuiltin('fs') as typeof import('node:fs'),
  glob: () => requireLib('glob') as typeof import('../glob.ts'),
  inspect: () => requireLib('inspect') as typeof import('../inspect.ts'),
  keys: () => requireLib('crypto-keys') as typeof import('../crypto-keys.ts'),
  path: () => requireBuiltin('path') as typeof import('node:path'),
  process: () => requireBuiltin('process') as NodeJS.Process,
  stream: () => requireBuiltin('stream') as typeof import('node:stream'),
  subtle: () => requireLib('crypto-subtle') as typeof import('../crypto-subtle.ts'),
  text: () => requireLib('text') as typeof import('../text.ts'),
  url: () => requireLib('url') as typeof import('../url.ts'),
  webStreams: () => requireBuiltin('stream/web') as typeof import('node:stream/web'),
};
