/** Where the isolate is known to differ from Node. `docs/isolate.md` tells a skill's author of the same. */
export default {
  // A link could lead out of the working directory once the files are saved.
  'there are no links': {
    program: ({ require, show }) => show(() => require('node:fs').symlinkSync('a', 'b')),
    node: 'undefined',
    isolate: 'threw Error EPERM',
  },
  // With no links, `..` is resolved in the text of a path.
  'a path may pass through a folder that does not exist': {
    program: ({ require, show }) => show(() => require('node:fs').existsSync('absent/..')),
    node: 'false',
    isolate: 'true',
  },
  // Many skills print only the message, and it should say why the policy or the network refused.
  'a failed fetch gives its reason in the message': {
    program: () => fetch(`${process.env.A}/status/302?to=`).catch((error) => console.log(error.message)),
    node: 'fetch failed',
    isolate: 'fetch failed: redirect count exceeded',
  },
  // isolated-vm reports a rejection as a copy of its reason, and only an Error or a primitive can be made again.
  'an unhandled rejection comes without its promise, and an object that is not an Error comes as one': {
    program: () => {
      process.on('unhandledRejection', (reason, promise) => console.log(reason instanceof Error, typeof promise));
      Promise.reject({ code: 5 });
    },
    node: 'false object',
    isolate: 'true undefined',
  },
  // isolated-vm gives up on a rejection once the microtasks have run. Node also waits for the ticks that they queued.
  'a rejection must have its handler before the next tick': {
    program: async () => {
      process.on('unhandledRejection', () => console.log('unhandled'));
      await null;
      const rejected = Promise.reject(new Error('x'));
      process.nextTick(() => rejected.catch(() => console.log('handled')));
    },
    node: 'handled',
    isolate: 'handled\nunhandled',
  },
  // isolated-vm does not say whether a module awaits, until it has been started.
  'require starts an ES module that awaits at its top level, and only then refuses it': {
    program: {
      'main.cjs': ({ require, show }) => show(() => require('./a.mjs')),
      'a.mjs': "console.log('started'); await 0;",
    },
    node: 'threw Error ERR_REQUIRE_ASYNC_MODULE',
    isolate: 'started\nthrew Error ERR_REQUIRE_ASYNC_MODULE',
  },
  // Nor does it say which modules of a graph are still running.
  'require gives an imported ES module that is still loading, as it would a CommonJS file': {
    program: {
      'main.mjs': "import './a.mjs';",
      'a.mjs': "import './b.cjs';",
      'b.cjs': ({ require, show }) => show(() => typeof require('./a.mjs')),
    },
    node: 'threw Error ERR_REQUIRE_CYCLE_MODULE',
    isolate: 'object',
  },
  // V8's own import() would leave the worker's thread, so it is replaced in the text of each file.
  'import() does not work in code from eval or new Function': {
    program: () =>
      new Function('return import("node:path")')().then(
        ({ sep }) => console.log(sep),
        ({ message }) => console.log(message),
      ),
    node: '/',
    isolate: 'Not supported',
  },
  // The language has no way to look inside these.
  'a promise or an iterator is printed without its contents': {
    program: () => console.log(Promise.resolve(1), new Set([2]).values()),
    node: 'Promise { 1 } [Set Iterator] { 2 }',
    isolate: 'Promise { <pending> } [Set Iterator] {  }',
  },
  // Work on another thread could outlive its call.
  'zstd compresses on one thread': {
    program: ({ require, show }) => {
      const { zstdCompressSync, constants } = require('node:zlib');
      show(() => zstdCompressSync('a', { params: { [constants.ZSTD_c_nbWorkers]: 1 } }).length > 0);
    },
    node: 'true',
    isolate: 'threw Error ERR_NOT_PROVIDED',
  },
  // The engine is in the worker, and a whole input is handled there in one step.
  'zlib has no option info': {
    program: ({ require, show }) => show(() => 'engine' in require('node:zlib').gzipSync('a', { info: true })),
    node: 'true',
    isolate: 'threw Error ERR_NOT_PROVIDED',
  },
  // They are experimental in Node.
  'crypto.subtle has no ChaCha20-Poly1305, AES-OCB, Argon2, KMAC or post-quantum algorithms': {
    program: ({ settle }) =>
      settle(async () => (await crypto.subtle.generateKey('ChaCha20-Poly1305', true, ['encrypt'])).type),
    node: 'secret',
    isolate: 'threw Error ERR_NOT_PROVIDED',
  },
  // Only an error's name, message and code cross from the worker.
  'an error of OpenSSL has its code and message, but no reason or library': {
    program: ({ require }) => {
      try {
        require('node:crypto').createPublicKey('not a key');
      } catch ({ code, reason }) {
        console.log(code, reason);
      }
    },
    node: 'ERR_OSSL_UNSUPPORTED unsupported',
    isolate: 'ERR_OSSL_UNSUPPORTED undefined',
  },
  // Only a web stream's own implementation can tell when it closes without locking it.
  'stream.finished and stream.addAbortSignal do not take a web stream': {
    program: ({ require, show }) => show(() => typeof require('node:stream').finished(new ReadableStream(), () => {})),
    node: 'function',
    isolate: 'threw Error ERR_NOT_PROVIDED',
  },
  // A skill's streams are never a terminal, so there is no line editor.
  'readline cannot be told that it has a terminal': {
    program: ({ require, show }) =>
      show(() => require('node:readline').createInterface({ input: process.stdin, terminal: true }).terminal),
    node: 'true',
    isolate: 'threw Error ERR_NOT_PROVIDED',
  },
  // The file is read when the blob is made.
  'a blob of a file does not notice when the file changes': {
    program: async ({ require }) => {
      const fs = require('node:fs');
      fs.writeFileSync('a', 'old');
      const blob = await fs.openAsBlob('a');
      fs.writeFileSync('a', 'longer');
      console.log(await blob.text().catch((error) => error.name));
    },
    node: 'NotReadableError',
    isolate: 'old',
  },
  // The host decompresses, so that it can count the real size and take echoed secrets out.
  'a compressed response reaches http and https decompressed, without its Content-Encoding': {
    program: ({ require }) =>
      require('node:http').get(`${process.env.A}/compressed/gzip`, (response) =>
        console.log(response.resume().headers['content-encoding']),
      ),
    node: 'gzip',
    isolate: 'undefined',
  },
  // The policy is asked about one spelling of a request, and that spelling is what is sent.
  'http and https send a path with its dots resolved': {
    program: ({ require }) =>
      require('node:http').get(process.env.A, { path: '/seen/a/../b' }, async (response) =>
        console.log(JSON.parse(await response.toArray()).url),
      ),
    node: '/seen/a/../b',
    isolate: '/seen/b',
  },
  // The host's HTTP client keeps no other spelling.
  'the names in rawHeaders are in lower case': {
    program: ({ require }) =>
      require('node:http').get(`${process.env.A}/headers?X-Name=1`, (response) =>
        console.log(response.resume().rawHeaders[0]),
      ),
    node: 'X-Name',
    isolate: 'x-name',
  },
  // They are those of `web-streams-polyfill`, which follows the standard.
  'the errors of web streams have no code': {
    program: ({ show }) => show(() => new ReadableStream({ type: 'other' })),
    node: 'threw TypeError ERR_INVALID_ARG_VALUE',
    isolate: 'threw TypeError undefined',
  },
  // Making each one enumerable would slow the loading of `fetch` for every call.
  'for...in does not list the members of a Response, or of most other web classes': {
    program: () => console.log(Object.keys(Response.prototype).includes('status')),
    node: 'true',
    isolate: 'false',
  },
};
