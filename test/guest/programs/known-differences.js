/**
 * The known differences from Node. Each key is a sentence for skill authors, and its comment gives the reason. `npm run
 * docs` generates `docs/reference/node-differences.md` from both. An entry is null if no program can show the
 * difference on every machine.
 */

/**
 * Where the isolate is known to differ from Node. A key is a sentence for a skill's author, and its comment is the
 * reason: `npm run docs` builds docs/reference/node-differences.md from them. An entry is null where no program shows
 * it on every machine.
 */
export default {
  // A link could point outside the working directory once the files are saved.
  'Making a hard link is `EPERM`': {
    program: ({ require, show }) =>
      show(() => require('node:fs').writeFileSync('a', '') ?? require('node:fs').linkSync('a', 'b')),
    node: 'undefined',
    isolate: 'threw Error EPERM',
  },
  // `..` is resolved lexically, before any symlink.
  'A path may pass through a folder that does not exist, as `absent/..` does': {
    program: ({ require, show }) => show(() => require('node:fs').existsSync('absent/..')),
    node: 'false',
    isolate: 'true',
  },
  // The call is the only user of its files. Only `/skill` is read-only.
  "A file's mode is kept and `access` obeys it, but it stops no read or write": null,
  // The file system behaves as if mounted with `noatime`.
  'Reading a file does not change its time of access': null,
  // The checks run in a different order than on Linux.
  'A file operation that is wrong in two ways may fail with the other code': {
    program: ({ require, show }) => show(() => require('node:fs').writeFileSync('absent/folder/', '')),
    node: 'threw Error ENOENT',
    isolate: 'threw Error EISDIR',
  },
  // Node's variants of `rm` disagree here, and the isolate has one implementation for all of them.
  '`rmSync` with `force` and `recursive` fails on a path that passes through a file': {
    program: ({ require, show }) => {
      const fs = require('node:fs');
      fs.writeFileSync('a', '');
      show(() => fs.rmSync('a/b', { force: true, recursive: true }));
    },
    node: 'undefined',
    isolate: 'threw Error ENOTDIR',
  },
  // There is no thread pool. In Node the timing is unpredictable.
  'An asynchronous `fs` call does its work at once, and only its result comes later': null,
  // The file is read when the blob is created.
  'A blob of a file does not notice when the file changes': {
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
  // Many skills are written for tsx or Bun, which allow it.
  '`import` is as lenient as `require`: an extension, `/index` or the attribute for JSON may be left out': {
    program: { 'main.mjs': "console.log(await import('./a').then(() => 'found', (error) => error.code));", 'a.js': '' },
    node: 'ERR_MODULE_NOT_FOUND',
    isolate: 'found',
  },
  // Modules come only from the skill's own files, which its digest covers.
  'A file that the call has written cannot be imported': {
    program: ({ require, show }) => {
      require('node:fs').writeFileSync('a.cjs', 'module.exports = 1');
      show(() => require(`${process.cwd()}/a.cjs`));
    },
    node: '1',
    isolate: 'threw Error MODULE_NOT_FOUND',
  },
  // isolated-vm does not report whether a module uses top-level `await` until it has started.
  '`require` starts an ES module that awaits at its top level, and only then refuses it': {
    program: {
      'main.cjs': ({ require, show }) => show(() => require('./a.mjs')),
      'a.mjs': "console.log('started'); await 0;",
    },
    node: 'threw Error ERR_REQUIRE_ASYNC_MODULE',
    isolate: 'started\nthrew Error ERR_REQUIRE_ASYNC_MODULE',
  },
  // isolated-vm does not report which modules are still being evaluated.
  '`require` gives an imported ES module that is still loading, where Node throws': {
    program: {
      'main.mjs': "import './a.mjs';",
      'a.mjs': "import './b.cjs';",
      'b.cjs': ({ require, show }) => show(() => typeof require('./a.mjs')),
    },
    node: 'threw Error ERR_REQUIRE_CYCLE_MODULE',
    isolate: 'object',
  },
  // V8's own `import()` would leave the worker's thread, so it is rewritten in each file. A script that is detected
  // doing this runs in real Node.
  '`import()` does not work in code from `eval` or `new Function`': {
    program: () =>
      new Function('return import("node:path")')().then(
        ({ sep }) => console.log(sep),
        ({ message }) => console.log(message),
      ),
    node: '/',
    isolate: 'Not supported',
  },
  // Files are resolved and compiled outside the isolate. A script that uses `Module.prototype` runs in real Node.
  '`module` has no `Module` class, so `require` cannot be hooked': {
    program: ({ require }) => console.log(typeof require('node:module').prototype),
    node: 'object',
    isolate: 'undefined',
  },
  // Types are stripped without a compiler, which removes the whole namespace. Such a script runs in real Node.
  'A TypeScript namespace cannot hold values': {
    program: {
      'main.ts': "try { console.log(require('./a.ts').a); } catch (error) { console.log(error.name); }",
      'a.ts': 'namespace N { export const a = 1; }\nexports.a = N.a;',
    },
    node: '1',
    isolate: 'SyntaxError',
  },
  // isolated-vm reports a copy of the rejection's reason, and only an Error or a primitive can be reconstructed.
  'An unhandled rejection comes without its promise, and an object that is not an `Error` comes as one': {
    program: () => {
      process.on('unhandledRejection', (reason, promise) => console.log(reason instanceof Error, typeof promise));
      Promise.reject({ code: 5 });
    },
    node: 'false object',
    isolate: 'true undefined',
  },
  // isolated-vm reports a rejection once the microtasks have run. Node also waits for the ticks that they queued.
  'A rejection must have its handler before the next tick': {
    program: async () => {
      process.on('unhandledRejection', () => console.log('unhandled'));
      await null;
      const rejected = Promise.reject(new Error('x'));
      process.nextTick(() => rejected.catch(() => console.log('handled')));
    },
    node: 'handled',
    isolate: 'handled\nunhandled',
  },
  // isolated-vm has no hook for propagating a context across an `await`.
  'There is no `AsyncLocalStorage`: a script that imports `async_hooks` runs in real Node': {
    program: ({ show }) => {
      const name = 'async_hooks';
      show(() => typeof process.getBuiltinModule(name).AsyncLocalStorage);
    },
    node: 'function',
    isolate: 'threw Error ERR_NOT_PROVIDED',
  },
  // A call that is canceled or times out is killed.
  'A listener for a signal is never called': null,
  // V8 would run their callbacks outside the call's event loop.
  'A `FinalizationRegistry` never calls back, and there is no `Atomics.waitAsync`': {
    program: () => console.log(typeof Atomics.waitAsync),
    node: 'function',
    isolate: 'undefined',
  },
  // V8 leaves them to the embedder. Pass the response's bytes to `WebAssembly.instantiate` instead.
  'There is no `WebAssembly.instantiateStreaming` or `compileStreaming`': {
    program: () => console.log(typeof WebAssembly.instantiateStreaming),
    node: 'function',
    isolate: 'undefined',
  },
  // The real values would reveal information about the host.
  '`process` and `os` describe a fixed Linux machine with one processor and Node 24.0.0': {
    program: ({ require }) => console.log(require('node:os').hostname() === 'sandbox', process.version === 'v24.0.0'),
    node: 'false false',
    isolate: 'true true',
  },
  // The time zone of a running isolate cannot be changed. A script that sets `process.env.TZ` runs in real Node.
  'The time zone is UTC unless the call is given `TZ`, and a script cannot change it': {
    program: ({ show }) => show(() => Object.assign(process.env, { TZ: 'Asia/Tokyo' }) && new Date(0).getHours()),
    node: '9',
    isolate: 'threw Error ERR_NOT_PROVIDED',
  },
  // Packages feature-detect them. A script that is detected using one runs in real Node.
  '`process.report`, `process.finalization` and internals such as `process.binding` are undefined': {
    program: () => console.log(typeof process.report),
    node: 'object',
    isolate: 'undefined',
  },
  // A skill's streams are never a terminal, so there is no line editor.
  '`readline` cannot be told that it has a terminal': {
    program: ({ require, show }) =>
      show(() => require('node:readline').createInterface({ input: process.stdin, terminal: true }).terminal),
    node: 'true',
    isolate: 'threw Error ERR_NOT_PROVIDED',
  },
  // The library is a reimplementation, and Node's own messages are not stable either.
  "An error has Node's `code`, but not always its wording, or the same `[ERR_…]` tag in its text": null,
  // The runtime's frames are collected and then removed. Ten frames are shown unless the limit is changed.
  "A stack trace has only the skill's own frames, and `Error.stackTraceLimit` starts at 30": {
    program: () => console.log(new Error('x').stack.includes('node:internal'), Error.stackTraceLimit),
    node: 'true 10',
    isolate: 'false 30',
  },
  // JavaScript has no way to inspect their contents.
  'A promise or an iterator is printed without its contents': {
    program: () => console.log(Promise.resolve(1), new Set([2]).values()),
    node: 'Promise { 1 } [Set Iterator] { 2 }',
    isolate: 'Promise { <pending> } [Set Iterator] {  }',
  },
  // The export is a proxy for a class that loads on first use.
  'The `constructor` of a file stream is not `fs.ReadStream`, and likewise in `zlib` and `crypto`; `instanceof` works':
    {
      program: ({ require }) => {
        const fs = require('node:fs');
        const stream = fs.createReadStream(__filename);
        console.log(stream.constructor === fs.ReadStream, stream instanceof fs.ReadStream);
      },
      node: 'true true',
      isolate: 'false true',
    },
  // Only a web stream's own implementation can detect that it has closed without locking it.
  '`stream.finished` and `stream.addAbortSignal` do not take a web stream': {
    program: ({ require, show }) => show(() => typeof require('node:stream').finished(new ReadableStream(), () => {})),
    node: 'function',
    isolate: 'threw Error ERR_NOT_PROVIDED',
  },
  // They come from `web-streams-polyfill`, which follows the standard.
  'The errors of web streams have no `code`': {
    program: ({ show }) => show(() => new ReadableStream({ type: 'other' })),
    node: 'threw TypeError ERR_INVALID_ARG_VALUE',
    isolate: 'threw TypeError undefined',
  },
  // Making each one enumerable would slow the loading of `fetch` for every call.
  '`for...in` does not list the members of a `Response`, or of most other web classes': {
    program: () => console.log(Object.keys(Response.prototype).includes('status')),
    node: 'true',
    isolate: 'false',
  },
  // The worker runs them on the call's only thread, so that they count against its limits.
  'Asynchronous `zlib` and `crypto` calls do not run in parallel with the script': null,
  // Work on another thread could outlive its call.
  'Zstandard takes no `ZSTD_c_nbWorkers`': {
    program: ({ require, show }) => {
      const { zstdCompressSync, constants } = require('node:zlib');
      show(() => zstdCompressSync('a', { params: { [constants.ZSTD_c_nbWorkers]: 1 } }).length > 0);
    },
    node: 'true',
    isolate: 'threw Error ERR_NOT_PROVIDED',
  },
  // The compression engine is in the worker, which processes the whole input in one step.
  '`zlib` has no option `info`': {
    program: ({ require, show }) => show(() => 'engine' in require('node:zlib').gzipSync('a', { info: true })),
    node: 'true',
    isolate: 'threw Error ERR_NOT_PROVIDED',
  },
  // Code that extends them in the old style also uses Node's native handles.
  'A `zlib` class or an HTTP agent can be extended only with `class`, so pngjs runs in real Node': {
    program: ({ require, show }) => {
      const { Inflate } = require('node:zlib');
      show(() => void Inflate.call(Object.create(Inflate.prototype)));
    },
    node: 'undefined',
    isolate: 'threw Error ERR_NOT_PROVIDED',
  },
  // They are experimental in Node.
  '`crypto.subtle` has no ChaCha20-Poly1305, AES-OCB, Argon2, KMAC or post-quantum algorithms': {
    program: ({ settle }) =>
      settle(async () => (await crypto.subtle.generateKey('ChaCha20-Poly1305', true, ['encrypt'])).type),
    node: 'secret',
    isolate: 'threw Error ERR_NOT_PROVIDED',
  },
  // Only an error's name, message and code are passed from the worker.
  'An error of OpenSSL has its `code` and `message`, but no `reason` or `library`': {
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
  // The host needs the whole body to inject secrets.
  "A request's body is gathered before it is sent, and `Expect: 100-continue` is answered without asking the server":
    null,
  // Many skills print only the message, so it should say why the request was denied or failed.
  'A failed `fetch` gives its reason in the message': {
    program: () => fetch(`${process.env.A}/status/302?to=`).catch((error) => console.log(error.message)),
    node: 'fetch failed',
    isolate: 'fetch failed: redirect count exceeded',
  },
  // The host forwards only the final response's headers and body.
  'A response has no trailers, and a 1xx response causes no `information` event': {
    program: ({ require }) =>
      require('node:http')
        .get(`${process.env.A}/extras`, (response) =>
          response.resume().on('end', () => console.log(response.trailers['x-sum'])),
        )
        .on('information', ({ statusCode }) => console.log(statusCode)),
    node: '102\n1',
    isolate: 'undefined',
  },
  // The host makes the connection and may send secrets over it, so a skill cannot weaken its checks.
  '`rejectUnauthorized: false` and `NODE_TLS_REJECT_UNAUTHORIZED` have no effect: a bad certificate fails the request':
    null,
};
