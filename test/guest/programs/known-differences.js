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
  // The language has no way to look inside a promise.
  'a promise is printed without its state': {
    program: () => console.log(Promise.resolve(1)),
    node: 'Promise { 1 }',
    isolate: 'Promise { <pending> }',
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
};
