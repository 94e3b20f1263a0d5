/** Differential tests of URLs and paths. */
export default {
  'parses and changes URLs': ({ show }) => {
    const url = new URL('../b c?x=1#f', 'HTTPS://u:p@Bücher.example:443/a/d/');
    show(() => ({ href: url.href, origin: url.origin, json: JSON.stringify(url) }));
    url.searchParams.append('y', 'a b&✓');
    url.port = 8080;
    url.pathname += '/é';
    show(() => url.href);
    url.search = 'z=9';
    show(
      () => [...url.searchParams],
      () => new URL('nope'),
      () => [URL.canParse('a:b'), URL.parse('//')],
    );
  },
  'edits search parameters': ({ show }) => {
    const params = new URLSearchParams('?b=2&a=%zz+1&b=3&empty');
    show(() => [params.getAll('b'), params.get('a'), params.get('none'), params.has('b', '3'), params.size]);
    params.set('b', "~!*'()");
    params.delete('empty');
    params.sort();
    show(
      () => `${params}`,
      () => Object.fromEntries(new URLSearchParams({ list: [1, 2], none: undefined })),
      () => `${new URLSearchParams(new Map([['k', 'v']]))}`,
      () => new URLSearchParams([['alone']]),
    );
  },
  'converts file URLs and old-style URLs': ({ require, show }) => {
    const url = require('node:url');
    const query = require('node:querystring');
    show(
      () => [
        url.pathToFileURL('/a b/%#?é~[x]^|\\.js').href,
        url.pathToFileURL('rel/').href,
        url.fileURLToPath('file:///a%20b'),
      ],
      () => url.fileURLToPath('https://a.example/'),
      () => url.fileURLToPath(undefined),
      () => ({ ...url.parse('http://a.example:81/p?x=1&x=2#h', true) }),
      () => [url.format({ protocol: 'https', host: 'a.example', query: { a: 1 } }), url.resolve('/a/b', 'c')],
      () => [query.parse('a=1&a=2&b=%zz+c'), query.stringify({ a: [1, 2], b: 'c d', e: null })],
    );
  },
  'takes paths apart and joins them': ({ require, show }) => {
    const path = require('node:path');
    for (const text of ['', '.', '..', '/', '//a//b/', 'a/../../b.tar.gz', '.hidden', 'a.', '/a/.b.c/'])
      console.log(
        JSON.stringify(
          ['normalize', 'dirname', 'basename', 'extname', 'parse', 'isAbsolute'].map((name) => path[name](text)),
        ),
      );
    show(
      () => [
        path.join(),
        path.join('a', '', '../b/'),
        path.resolve(),
        path.resolve('a', '/b', 'c'),
        path.sep,
        path.delimiter,
      ],
      () => [
        path.relative('/a/b', '/a/c/d'),
        path.relative('x', 'x/y'),
        path.basename('a.md', '.md'),
        path.posix.join('a', 'b'),
      ],
      () => [path.format({ dir: 'd', name: 'n', ext: 'txt' }), ['a/b.js'].map((file) => path.extname(file))],
      () => path.join('a', undefined),
      () => path.resolve(5),
      () => path.dirname(),
      () => path.relative('a'),
      () => path.format(null),
    );
  },
  'formats, compares and checks types with util': ({ require, show }) => {
    const util = require('node:util');
    const custom = { [util.inspect.custom]: () => 'custom' };
    show(
      () => [
        util.format('%s:%d', 'a', '5', {}),
        util.inspect({ a: { b: { c: { d: custom } } } }, { depth: null, colors: true }),
      ],
      () => [util.stripVTControlCharacters('\x1b[1mx\x1b[0m'), util.styleText('red', 'plain')],
      () =>
        [
          [{ a: [1] }, { a: [1] }],
          [1, '1'],
          [new Set([{}]), new Set([{}])],
          [0, -0],
        ].map(([a, b]) => util.isDeepStrictEqual(a, b)),
      () =>
        ['isDate', 'isRegExp', 'isPromise', 'isTypedArray', 'isNativeError'].map((name) =>
          [new Date(), /a/, Promise.resolve(), Buffer.alloc(0), new Error(), {}].findIndex(util.types[name]),
        ),
      () => ({ ...util.parseEnv('A=1\n# no\nB="x y"') }),
    );
  },
  'parses arguments with util': ({ require, show }) => {
    const { parseArgs } = require('node:util');
    const options = { name: { type: 'string' }, all: { type: 'boolean', short: 'a', default: false } };
    show(
      () => parseArgs({ options, allowPositionals: true }),
      () => parseArgs({ options, args: ['-a', '--name=x'], tokens: true }),
      () => parseArgs({ options, args: ['--other'] }),
      () => parseArgs({ options }),
    );
  },
  'converts between callbacks and promises': async ({ require, settle }) => {
    const { promisify, callbackify } = require('node:util');
    await settle(
      () => promisify((value, done) => done(null, value))(1),
      () => promisify((done) => done(new RangeError('x')))(),
      () => promisify(callbackify(async () => 'both ways'))(),
      () => promisify(5),
    );
  },
  'emits events': async ({ require, settle }) => {
    const EventEmitter = require('node:events');
    const emitter = new (class extends EventEmitter {})();
    emitter.once('a', console.log).emit('a', 1, 2);
    setImmediate(() => emitter.emit('b', 'later'));
    await settle(
      () => EventEmitter.once(emitter, 'b'),
      () => emitter.emit('a'),
      () => emitter.emit('error', new TypeError('x')),
    );
  },
};
