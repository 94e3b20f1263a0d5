/** Units that another needs only now and then. An `import` would load them with it. */
import { builtin, unit } from '../../core/api.ts';

export const lazy = {
  abort: () => unit('abort') as typeof import('../abort.ts'),
  blob: () => unit('blob') as typeof import('../blob.ts'),
  buffer: () => builtin('buffer') as typeof import('node:buffer'),
  compare: () => unit('compare') as typeof import('../compare.ts'),
  domException: () => unit('dom-exception') as typeof import('../dom-exception.ts'),
  fileHandle: () => unit('file-handle') as typeof import('../file-handle.ts'),
  fileStreams: () => unit('file-streams') as typeof import('../file-streams.ts'),
  formData: () => unit('form-data') as typeof import('../form-data.ts'),
  fs: () => builtin('fs') as typeof import('node:fs'),
  glob: () => unit('glob') as typeof import('../glob.ts'),
  inspect: () => unit('inspect') as typeof import('../inspect.ts'),
  process: () => builtin('process') as NodeJS.Process,
  stream: () => builtin('stream') as typeof import('node:stream'),
  url: () => unit('url') as typeof import('../url.ts'),
  webStreams: () => builtin('stream/web') as typeof import('node:stream/web'),
};
