/** Tests how the isolate loads modules, and how it reports load failures and stack traces. */
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { review, skillOf as reviewable, seen } from '../review/support.js';
import { ROOT, run } from '../support/sandbox.js';
import { dataOf, errorOf, skillOf } from './skills.js';

const json = JSON.stringify;
const LIBRARY = {
  'lib/esm.mjs': "export let count = 0;\nexport const bump = () => ++count;\nexport default 'esm';",
  'lib/cjs.cjs': "exports.named = 'named';\nexports.where = [__dirname, __filename];",
  'lib/typed.ts': "export type Id = string;\nexport default 'typed' as Id;",
  'lib/mixed.ts': "import { join } from 'path';\nimport esm from './esm.mjs';\nexport default join(__dirname, esm);",
  'lib/folder/index.js': "module.exports = 'index';",
  'lib/awaits.mjs': "export default await new Promise((r) => setTimeout(r, 1, 'awaited'));",
  'lib/throws.mjs': "throw Object.assign(new RangeError('at load'), { code: 'MINE' });",
  'lib/throws-later.mjs': "await new Promise((r) => setTimeout(r));\nthrow new RangeError('later');",
  'lib/needs-absent.mjs': "import './esm.mjs';\nimport 'absent';",
  'lib/ping.mjs': "import { pong } from './pong.mjs';\nexport const ping = (n) => (n ? pong(n - 1) : 'ping');",
  'lib/pong.mjs': "import { ping } from './ping.mjs';\nexport const pong = (n) => (n ? ping(n - 1) : 'pong');",
  'lib/a.cjs': "exports.early = 1;\nexports.seen = require('./b.cjs');",
  'lib/b.cjs': "module.exports = Object.keys(require('./a.cjs'));",
  'lib/data.json': '\ufeff{"a": [1]}',
  'lib/broken.json': '{',
  'package.json': json({ imports: { '#lib/*': './lib/*.mjs' } }),
  'node_modules/mapped/package.json': json({
    exports: { '.': { import: './esm.mjs', require: './cjs.js' }, './parts/*': './src/*.js' },
  }),
  'node_modules/mapped/esm.mjs': "export default 'for import';",
  'node_modules/mapped/cjs.js': "module.exports = 'for require';",
  'node_modules/mapped/src/one.js': "module.exports = 'part';",
  'node_modules/@scope/old/package.json': json({ main: 'dist/main' }),
  'node_modules/@scope/old/dist/main.js': "module.exports = require('inner');",
  'node_modules/@scope/old/node_modules/inner/index.js': "exports.version = 'nested';",
  'node_modules/inner/index.js': "exports.version = 'top';",
  'node_modules/typed-module/package.json': json({ type: 'module' }),
  'node_modules/typed-module/index.js': 'globalThis.self = this === undefined;',
};

describe('loading', () => {
  /** Each case is a test name, the entry's extension, its code, and its result. */
  const cases = [
    [
      'an import is a live binding',
      'js',
      "import * as m from './lib/esm.mjs';\nexport default () => [m.bump(), m.count];",
      [1, 1],
    ],
    [
      'CommonJS is imported whole or by name',
      'js',
      "import all, { named } from './lib/cjs.cjs';\nexport default () => [named, all.where];",
      ['named', ['/skill/lib', '/skill/lib/cjs.cjs']],
    ],
    [
      'an ES module can be required',
      'js',
      "const m = require('./lib/esm.mjs');\nm.bump();\nmodule.exports = () => [m.default, m.count, m === require('./lib/esm.mjs')];",
      ['esm', 1, true],
    ],
    [
      'an extension may be left out, or be .js for .ts',
      'ts',
      "import a, { Id } from './lib/typed.js';\nimport b from './lib/typed';\nimport c from './lib/folder';\nexport default (): Id[] => [a, b, c];",
      ['typed', 'typed', 'index'],
    ],
    [
      'TypeScript may mix imports with CommonJS names',
      'mjs',
      "import mixed from './lib/mixed.ts';\nexport default () => mixed;",
      '/skill/lib/esm',
    ],
    [
      'TypeScript may have a namespace of types',
      'ts',
      'namespace T { export type N = number }\nconst n: T.N = 1;\nexport default () => n;',
      1,
    ],
    ['JSON is required', 'js', "module.exports = () => require('./lib/data');", { a: [1] }],
    [
      'JSON is imported, with or without an attribute',
      'js',
      "import a from './lib/data.json' with { type: 'json' };\nimport b from './lib/data.json';\nexport default () => [a, a === b];",
      [{ a: [1] }, true],
    ],
    [
      'ES modules may form a cycle',
      'js',
      "import { ping } from './lib/ping.mjs';\nexport default () => ping(3);",
      'pong',
    ],
    ['CommonJS files may form a cycle', 'js', "module.exports = () => require('./lib/a.cjs').seen;", ['early']],
    [
      'an exports map is followed by condition and pattern',
      'js',
      "import a from 'mapped';\nimport c from 'mapped/parts/one';\nimport { createRequire } from 'module';\nexport default () => [a, createRequire(import.meta.url)('mapped'), c];",
      ['for import', 'for require', 'part'],
    ],
    [
      'a package gets its main and its own dependencies',
      'js',
      "import { version } from '@scope/old';\nimport top from 'inner';\nexport default () => [version, top.version];",
      ['nested', 'top'],
    ],
    ["a package's type makes its files modules", 'js', "import 'typed-module';\nexport default () => self;", true],
    ['an imports map is followed', 'js', "import a from '#lib/esm';\nexport default () => a;", 'esm'],
    [
      'import.meta describes the file',
      'js',
      "const { url, dirname, resolve } = import.meta;\nexport default () => [url.startsWith('file:///skill/'), dirname, resolve('./new.txt'), resolve('inner')];",
      [true, '/skill', 'file:///skill/new.txt', 'file:///skill/node_modules/inner/index.js'],
    ],
    [
      'import() takes a computed name, a URL or a query',
      'js',
      "const urls = ['./lib/' + 'awaits.mjs', new URL('lib/awaits.mjs', import.meta.url), './lib/awaits.mjs?t=1'];\nexport default async () => (await Promise.all(urls.map((url) => import(url)))).map((m) => m.default);",
      ['awaited', 'awaited', 'awaited'],
    ],
    [
      'import() works in CommonJS, and only as code',
      'cjs',
      "module.exports = async () => [(await import('node:path')).sep, (await import('./lib/esm.mjs')).default, 'import(x)'];",
      ['/', 'esm', 'import(x)'],
    ],
    [
      'import() works at the top level',
      'js',
      "const m = await import('./lib/awaits.mjs');\nexport default () => m.default;",
      'awaited',
    ],
    [
      'import() rejects with what the module threw, each time',
      'js',
      "const why = (name) => import(name).catch((e) => [e.name, e.code ?? e.message]);\nexport default async () => [await why('./lib/throws.mjs'), await why('./lib/throws.mjs'), await why('./lib/throws-later.mjs')];",
      [
        ['RangeError', 'MINE'],
        ['RangeError', 'MINE'],
        ['RangeError', 'later'],
      ],
    ],
    [
      'an optional dependency can be done without',
      'js',
      "const code = (name) => import(name).catch((e) => e.code);\nexport default async () => [await code('absent'), await code('./lib/needs-absent.mjs'), (await import('./lib/esm.mjs')).default];",
      ['ERR_MODULE_NOT_FOUND', 'ERR_MODULE_NOT_FOUND', 'esm'],
    ],
    [
      'require throws what Node would',
      'js',
      "const code = (name) => { try { require(name); } catch (e) { return e.code; } };\nmodule.exports = () => ['absent', 'mapped/cjs.js', './lib/throws.mjs', './lib/throws.mjs', './lib/awaits.mjs'].map(code);",
      ['MODULE_NOT_FOUND', 'ERR_PACKAGE_PATH_NOT_EXPORTED', 'MINE', 'MINE', 'ERR_REQUIRE_ASYNC_MODULE'],
    ],
    [
      'requiring an ES module runs no pending promise',
      'js',
      "const order = [];\nPromise.resolve().then(() => order.push('promise'));\nrequire('./lib/esm.mjs');\norder.push('sync');\nmodule.exports = async () => { await 0; return order; };",
      ['sync', 'promise'],
    ],
    [
      'what Node has and the isolate lacks may be imported',
      'js',
      "import fs, { watch } from 'fs';\nexport default () => [typeof watch, 'watch' in fs, typeof fs.invented, typeof WebSocket];",
      ['function', false, 'undefined', 'undefined'],
    ],
  ];
  const exec = skillOf({ ...LIBRARY, ...Object.fromEntries(cases.map(([, kind, code], n) => [`${n}.${kind}`, code])) });
  for (const [n, [behaviour, kind, , expected]] of cases.entries()) {
    test(behaviour, async () => {
      // The second call uses the compile cache, and an entry that was linked ahead of time.
      for (const _ of [1, 2]) assert.deepEqual(await dataOf(exec(`${n}.${kind}`)), expected);
    });
  }
});

describe('failing', () => {
  const [MISSING, INVALID] = ['MISSING_DEPENDENCY', 'INVALID_SKILL'];
  const cases = [
    [
      'an imported module is not provided',
      'js',
      "import { exec } from 'node:child_process';",
      MISSING,
      /'child_process'.*not provided/,
    ],
    ['a required module is not provided', 'js', "require('tls');", MISSING, /'tls'.*not provided/],
    ['a socket is not provided', 'js', "require('net').connect(1);", MISSING, /net\.connect is not provided/],
    [
      'a module that a function imports is not provided',
      'js',
      "export default () => import('worker_threads');",
      MISSING,
      /'worker_threads'/,
    ],
    ['a module that a stray promise imports is not provided', 'js', "import('node:vm');", MISSING, /'vm'/],
    ['a module that the top level awaits is not provided', 'js', "await import('node:dns');", MISSING, /'dns'/],
    [
      'an imported function is not provided',
      'js',
      "import { watch } from 'fs';\nwatch('.');",
      MISSING,
      /fs\.watch is not provided/,
    ],
    [
      'a required function is not provided',
      'js',
      "require('crypto').generatePrimeSync(8);",
      MISSING,
      /crypto\.generatePrimeSync is not/,
    ],
    [
      'an object is not provided',
      'js',
      "require('perf_hooks').constants.NODE_PERFORMANCE_GC_MAJOR;",
      MISSING,
      /perf_hooks\.constants is not/,
    ],
    [
      'a promise function is not provided',
      'js',
      "require('fs').promises.statfs('.');",
      MISSING,
      /fs\/promises\.statfs is not/,
    ],
    ['a loader is added', 'js', "require.extensions['.txt'] = () => {};", MISSING, /require\.extensions is not/],
    ['a global is not provided', 'js', "new WebSocket('ws://127.0.0.1');", MISSING, /global WebSocket is not/],
    ['a package is absent', 'js', "import 'left-out';", MISSING, /Cannot find module 'left-out'/],
    ['a package hides the file', 'js', "import 'mapped/cjs.js';", MISSING, /cjs\.js/],
    ['an import leads out', 'js', "import '../outside.js';", INVALID, /leads out of the skill/],
    ['an absolute require leads out', 'js', "require('/etc/hostname');", INVALID, /leads out/],
    ['a file URL leads out', 'js', "await import('file:///skill/%2e%2e/scratch/a.js');", INVALID, /leads out/],
    ["a package's subpath leads out", 'js', "require('inner/../../../outside');", INVALID, /leads out/],
    [
      'an import from a data URL leads out',
      'js',
      `import 'data:text/javascript,import "/etc/hostname"';`,
      INVALID,
      /leads out/,
    ],
    ["a package's pattern leads out", 'js', "require('mapped/parts/../../../../outside');", INVALID, /leads out/],
    [
      'a URL of the web is imported',
      'js',
      "import 'https://a.example/a.js';",
      MISSING,
      /not a file:, data: or node: URL/,
    ],
    ['CommonJS has a syntax error', 'js', '\nconst a = ;', INVALID, /\/skill\/\d+\.js:2:/],
    ['an ES module has a syntax error', 'mjs', '\nexport const a = ;', INVALID, /\/skill\/\d+\.mjs:2:/],
    ['TypeScript has a syntax error', 'ts', '\nconst a: = 1;', INVALID, /\/skill\/\d+\.ts:2:/],
    [
      'a namespace holds values',
      'ts',
      'namespace N { export const a = 1; }\nconsole.log(N.a);',
      INVALID,
      /namespace N/,
    ],
    ['JSON is broken', 'js', "require('./lib/broken.json');", INVALID, /broken\.json/],
    ['an export is absent', 'js', "import { nope } from './lib/esm.mjs';", INVALID, /'nope'/],
    ['a variable is undefined', 'js', 'nope();', 'SKILL_ERROR', /nope is not defined/],
    ['a function throws text', 'js', "export default () => { throw 'plain'; };", 'SKILL_ERROR', /^plain$/],
    ['an ES module throws text', 'mjs', "throw 'plain';", 'SKILL_ERROR', /^plain$/],
    ['an ES module throws an object', 'mjs', "throw { message: 'mine' };", 'SKILL_ERROR', /^mine$/],
    ['a stray promise rejects with an object', 'js', "Promise.reject({ message: 'mine' });", 'SKILL_ERROR', /^mine$/],
    ['the stack overflows', 'js', 'const down = () => down() + 1;\ndown();', 'SKILL_ERROR', /call stack/],
  ];
  const exec = skillOf({ ...LIBRARY, ...Object.fromEntries(cases.map(([, kind, code], n) => [`${n}.${kind}`, code])) });
  for (const [n, [behaviour, kind, , code, message]] of cases.entries()) {
    test(`is ${code} when ${behaviour}`, async () => {
      for (const _ of [1, 2]) await errorOf(exec(`${n}.${kind}`), code, message);
    });
  }

  test('suggests --root when a single file imports a sibling', async () => {
    assert.match((await errorOf(run("import './near.js';"), MISSING, /near\.js/)).hint, /option `root`/);
    assert.match((await errorOf(run("require('../up.js');"), INVALID, /up\.js/)).hint, /option `root`/);
  });
});

describe("a stack trace has the skill's own file and line, and nothing else", () => {
  const files = {
    'function.js': "export default () => {\n\n  throw new Error('x');\n};",
    'program.cjs': "#!/usr/bin/env node\r\n\r\nthrow new Error('x');",
    'module.mjs': "import.meta.url;\nawait import('fs');\nthrow new Error('x');",
    'typed.ts': "interface A {\n  a: 1 }\nthrow new Error('x' as string);",
    'timer.js': 'setTimeout(() => {\n\n  null.x;\n});',
    'rejection.js': "(async () => {\n  await 0;\n  throw new Error('x');\n})();",
    'library.js': "const fs = require('fs');\n\nfs.readFileSync('absent');",
    'promises.mjs': "import fs from 'fs/promises';\n\nawait fs.readFile('absent');",
    'service.js': "\n\nnew TextDecoder('nope');",
  };
  const exec = skillOf(files);
  for (const name of Object.keys(files)) {
    test(name, async () => {
      const envelope = await exec(name);
      const [, top, ...rest] = envelope.error.details.stack.split('\n');
      assert.match(top, new RegExp(`/skill/${name}:3:\\d+`));
      for (const frame of rest) assert.match(frame, /\/skill\//);
      for (const path of [ROOT, exec.root]) assert.ok(!json(envelope).includes(path));
    });
  }
});

test('a stack trace has the column in TypeScript that mixes imports with CommonJS names', async () => {
  const line = "const path: string = join(__dirname, 'absent'); readFileSync(path as string);";
  const { error } = await skillOf({
    'a.ts': `import { join } from 'path'; import { readFileSync } from 'fs';\n${line}`,
  })('a.ts');
  assert.match(error.details.stack, new RegExp(`/skill/a\\.ts:2:${line.indexOf('readFileSync') + 1}\\b`));
});

test('a review reports code that is imported from a data URL', async () => {
  const code = "await import(['data:text/javascript', 'console.log(1)'].join());";
  assert.deepEqual(seen(await review(reviewable({ 'index.js': code }))), ['generates-code medium']);
});
