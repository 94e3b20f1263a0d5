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
  // isolated-vm reports a rejection as a copy of its reason, and only an Error can be traced back.
  'an unhandled rejection comes without its promise, and a number as text': {
    program: () => {
      process.on('unhandledRejection', (reason, promise) => console.log(typeof reason, typeof promise));
      Promise.reject(5);
    },
    node: 'number object',
    isolate: 'string undefined',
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
    isolate: 'unhandled\nhandled',
  },
  // The language has no way to look inside these.
  'a promise or an iterator is printed without its contents': {
    program: () => console.log(Promise.resolve(1), new Set([2]).values()),
    node: 'Promise { 1 } [Set Iterator] { 2 }',
    isolate: 'Promise { <pending> } [Set Iterator] {  }',
  },
  // A real Writable or Transform would load the stream library for every skill that prints or hashes.
  'stdout and hashes are not instances of Stream': {
    program: ({ require }) => {
      const objects = [process.stdout, require('node:crypto').createHash('md5')];
      console.log(objects.map((object) => object instanceof require('node:stream')).join());
    },
    node: 'true,true',
    isolate: 'false,false',
  },
  // `readable-stream` is a copy of the streams of Node 18.
  'the callback of end gets no null': {
    program: ({ require }) =>
      require('node:fs')
        .createWriteStream('a')
        .end((error) => console.log(error)),
    node: 'null',
    isolate: 'undefined',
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
