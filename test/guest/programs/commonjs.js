/** Differential tests of CommonJS modules. */
const GUARDS = `console.log(require('path').basename(__filename), require.main === module, !module.parent,
  process.argv[1] === __filename, process.mainModule === module, module.id === '.', require.main.filename);`;

export default {
  'gives each file its own module variables': {
    'main.js':
      "console.log(__filename, __dirname, require('./deep/er/a.js'), this === exports, arguments[2] === module);",
    'deep/er/a.js': 'module.exports = [__filename, __dirname, module.id, module.path, module.filename, module.loaded];',
  },
  'only the entry is the main module': { 'main.js': `${GUARDS} require('./other');`, 'other.js': GUARDS },
  'tries extensions in order, then a folder': {
    'main.js': ({ require }) => console.log(['./a', './b', './c', './c/', './d', './e.txt', './f'].map(require)),
    'a.js': "module.exports = 'a.js'",
    'a.json': '"a.json"',
    'b.json': '"b.json"',
    'c.js': "module.exports = 'c.js'",
    'c/index.js': "module.exports = 'c/index.js'",
    'd/package.json': { main: 'lib' },
    'd/lib/index.js': "module.exports = 'd/lib/index.js'",
    'e.txt': "module.exports = 'e.txt'",
    'f/package.json': { main: 'absent.js' },
    'f/index.json': '"f/index.json"',
  },
  'resolves . and .. to folders': {
    'a/b/main.js': ({ require }) => console.log(['.', './', '..', '../', '../b/..'].map(require)),
    'a/b/index.js': "module.exports = 'b'",
    'a/index.js': "module.exports = 'a'",
    'a.js': "module.exports = 'file'",
  },
  'runs a file once, and again after it leaves the cache': {
    'main.js': ({ require }) => {
      const first = require('./a');
      console.log(first === require('./a.js'), first === require(`${__dirname}/a`));
      delete require.cache[require.resolve('./a')];
      console.log(first === require('./a'), ...Object.keys(require.cache));
    },
    'a.js': "console.log('runs')",
  },
  'gives what has been put in the cache': {
    'main.js': ({ require }) => {
      require.cache[require.resolve('./a')] = { exports: 'planted', loaded: true };
      console.log(require('./a'));
    },
    'a.js': "console.log('runs')",
  },
  'runs a file that threw again, and keeps no trace of it': {
    'main.js': ({ require, show }) => {
      const load = () => require('./a');
      show(load, load, () => [module.children.length, require.resolve('./a') in require.cache]);
    },
    'a.js': "console.log('runs'); throw new RangeError('x')",
  },
  'exposes partial exports in a require cycle': {
    'main.js': "console.log(require('./a'), require('./b'))",
    'a.js': "exports.early = 1; require('./b'); module.exports = { replaced: true };",
    'b.js': "exports.seen = { ...require('./a') }; exports.loaded = module.parent.loaded;",
  },
  'links parents and children': {
    'main.js': ({ require }) => {
      for (const name of ['./a', './b', './a', 'node:path']) require(name);
      const tree = ({ filename, children, parent, loaded }) => [filename, parent?.id, loaded, children.map(tree)];
      console.log(JSON.stringify(tree(module)), module.require('./b'), module.paths[0]);
    },
    'a.js': "require('./b')",
    'b.js': 'module.exports = 2',
  },
  'ignores an assignment to exports': {
    'main.js': ({ require }) => console.log(['./a', './b', './c'].map(require)),
    'a.js': 'exports = { lost: 1 }; this.kept = 1;',
    'b.js': 'module.exports = null; return; module.exports = 1;',
    'c.js': '',
  },
  'is sloppy unless a file asks to be strict': {
    'main.js': "leaked = 1; var own = 1; console.log(globalThis.leaked, globalThis.own, require('./a'), 010);",
    'a.js': "// first\n'use strict';\nmodule.exports = (function () { return this; })();",
  },
  'lets a file declare the names that it is given': {
    'main.js': "var module = 1, __dirname = 2; function exports() {} console.log(module, __dirname); // no line's end",
  },
  'skips a shebang and a byte order mark in any file': {
    'main.js': "#!/usr/bin/env node\nconsole.log(require('./a'), require('./b'), require('./c.json'));",
    'a.js': '#!/usr/bin/env -S node --flag\r\nmodule.exports = 1;',
    'b.js': '\ufeffmodule.exports = 2;',
    'c.json': '\ufeff[3]',
  },
  'shares one value of a JSON file': {
    'main.js': ({ require, show }) => {
      require('./a.json').added = true;
      show(
        () => require('./a'),
        () => require('./broken.json'),
        () => require('./null.json'),
      );
    },
    'a.json': '{"__proto__": 1, "a": "é"}',
    'broken.json': '{a}',
    'null.json': 'null',
  },
  'resolves without loading': {
    'main.js': ({ require, show }) =>
      show(
        () =>
          ['./a', 'fs', 'node:fs', 'fs/promises', 'p', 'p/package.json'].map((name) => require.resolve(name)).join(),
        () => require.resolve('q', { paths: [`${__dirname}/none`, `${__dirname}/other`] }),
        () => require.resolve('./b', { paths: [`${__dirname}/other`] }),
        () => [require.resolve.paths('./a'), require.resolve.paths('p')[0]].join(),
        () => require.resolve('q'),
        () => require.resolve(1),
      ),
    'a.js': "console.log('runs')",
    'other/b.js': '',
    'other/node_modules/q/index.js': '',
    'node_modules/p/package.json': { main: 'p.js' },
    'node_modules/p/p.js': '',
  },
  'has a code for each way in which require fails': {
    'main.js': ({ require, show }) =>
      show(
        ...['./absent', 'absent', '@a/b', 'node:absent', '', 1, undefined, './a', './a.js?q'].map(
          (id) => () => require(id),
        ),
      ),
    'a.js': 'let a; let a;',
  },
  'starts the message of a missing module as packages expect': ({ require }) => {
    try {
      require('./absent');
    } catch ({ message }) {
      console.log(message.startsWith("Cannot find module './absent'"));
    }
  },
  "prefers Node's module to a package, unless a slash follows": {
    'main.js': "console.log(require('events') === require('node:events'), require('events/'), require('test'));",
    'node_modules/events/index.js': "module.exports = 'package'",
    'node_modules/test/index.js': "module.exports = 'package'",
  },
  'makes a require for any file or folder': {
    'main.js': ({ require, show }) => {
      const { createRequire } = require('node:module');
      const url = require('node:url').pathToFileURL(`${__dirname}/a b/none.js`);
      const places = [url, url.href, `${__dirname}/a b/`, `${__dirname}/a b`, 'relative.js', undefined];
      show(...places.map((place) => () => createRequire(place)('./x')));
    },
    'a b/x.js': "module.exports = 'inner'",
    'x.js': "module.exports = 'outer'",
  },
  "knows the names of all of Node's modules": ({ require }) => {
    const { isBuiltin, builtinModules } = require('node:module');
    console.log(['fs', 'node:fs', 'child_process', 'test', 'node:test', 'lodash', 1].map(isBuiltin));
    console.log(builtinModules.includes('net'), process.getBuiltinModule('path') === require('node:path'));
  },
  'requires an ES module, with live bindings': {
    'main.js': ({ require }) => {
      const [named, both] = [require('./named.mjs'), require('./both.mjs')];
      named.bump();
      console.log(
        named.count,
        Object.keys(named),
        Object.keys(both),
        both.__esModule,
        both.default,
        String(both[Symbol.toStringTag]),
      );
      console.log(require('./whole.mjs'), both === require('./both.mjs'));
    },
    'named.mjs': 'export let count = 0; export const bump = () => count++;',
    'both.mjs': 'export default 1; export const a = 2;',
    'whole.mjs': "const all = [1]; export { all as 'module.exports' };",
  },
  'refuses to require a module that awaits, which import() then loads': {
    'main.js': ({ require, settle }) =>
      settle(
        () => require('./b.mjs'),
        async () => (await import('./b.mjs')).default,
      ),
    'a.mjs': 'export default await 1;',
    'b.mjs': "export { default } from './a.mjs';",
  },
  'throws the same error that a required module threw': {
    'main.js': ({ require }) => {
      for (const _ of [1, 2]) {
        try {
          require('./a.mjs');
        } catch (error) {
          console.log(error === globalThis.thrown, error.extra);
        }
      }
    },
    'a.mjs': "throw (globalThis.thrown = Object.assign(new Error('x'), { extra: 1 }));",
  },
  'distinguishes a required module that throws from one that awaits': {
    'main.js': async ({ require }) => {
      for (const name of ['./primitive.mjs', './awaits.mjs']) {
        await Promise.try(require, name).catch((error) => console.log(error.code));
        await import(name).then(({ default: value }) => console.log(value), console.log);
      }
    },
    'primitive.mjs': 'throw 5;',
    'awaits.mjs': "export default await typeof new Error('only looked at').stack;",
  },
  'refuses to require the entry while it loads': {
    'main.mjs': "import './a.cjs'; console.log('main');",
    'a.cjs': ({ require, show }) => show(() => require('./main.mjs')),
  },
  'checks addresses with net': ({ require }) => {
    const { isIP, isIPv4, isIPv6 } = require('node:net');
    for (const text of ['127.0.0.1', '::1', 'fe80::1%eth0', '1.2.3', '01.2.3.4', 'localhost', '', undefined])
      console.log(isIP(text), isIPv4(text), isIPv6(text));
  },
};
