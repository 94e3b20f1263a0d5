/** Differential tests of ES modules. */
const WHY = 'const why = (name) => import(name).then((m) => m.default, (e) => [e.name, e.code].join());';
const GUARDS = `import { fileURLToPath, pathToFileURL } from 'node:url';
import { realpathSync } from 'node:fs';
import { resolve } from 'node:path';
const [, script] = process.argv;
console.log(import.meta.main, import.meta.url === pathToFileURL(script).href, import.meta.filename === resolve(script),
  fileURLToPath(import.meta.url) === realpathSync(process.argv[1]));`;

export default {
  'gives each module its own import.meta': {
    'main.mjs': "import a from './a b/é%23.mjs'; console.log({ ...import.meta }.url, a, Object.keys(import.meta));",
    'a b/é#.mjs': 'export default [import.meta.url, import.meta.dirname, import.meta.filename, import.meta.main];',
  },
  'only the entry is the main module': { 'main.mjs': `import './other.mjs'; ${GUARDS}`, 'other.mjs': GUARDS },
  'has no main CommonJS file under a module': {
    'main.mjs': "import './a.cjs';",
    'a.cjs': 'console.log(require.main, process.mainModule)',
  },
  'has none of the CommonJS names': {
    'main.mjs': 'console.log(typeof require, typeof module, typeof exports, typeof __dirname, this);',
  },
  'may declare the CommonJS names, and any other': {
    'main.js': `import { createRequire } from 'module';
      const require = createRequire(import.meta.url), __dirname = import.meta.dirname, $self = 1, all = 2;
      console.log(require('./a.json'), __dirname, $self, all);`,
    'a.json': [1],
  },
  'resolves a name to a URL': {
    'main.mjs': `for (const name of ['./absent.txt', '../x', '.', 'fs', 'node:fs', 'p', 'p/a.js', 'https://a.example/b', './a?b#c'])
      console.log(import.meta.resolve(name));
      try { import.meta.resolve('absent'); } catch (error) { console.log(error.code); }`,
    'node_modules/p/package.json': { main: 'a.js' },
    'node_modules/p/a.js': '',
  },
  'takes the format from the nearest package.json, then from the syntax': {
    'main.mjs': `for (const name of ['m/a', 'm/c/a', 'm/node_modules/a', 'plain', 'exports', 'awaits', 'meta'])
      await import('./' + name + '.js');`,
    'm/package.json': { type: 'module' },
    'm/c/package.json': {},
    'm/a.js': 'console.log(typeof require)',
    'm/c/a.js': 'console.log(typeof require)',
    'm/node_modules/a.js': 'console.log(typeof require)',
    'plain.js': "console.log(typeof require, 'import a from b') // export",
    'exports.js': 'console.log(typeof require); export {}',
    'awaits.js': 'await 1; console.log(typeof require)',
    'meta.js': 'console.log(typeof require, typeof import.meta)',
  },
  'runs imports depth first and once, whatever their format': {
    'main.mjs': "console.log('main'); import './a.mjs'; import './b.cjs'; import './c.mjs';",
    'a.mjs': "import './c.mjs'; console.log('a');",
    'b.cjs': "console.log('b'); require('./c.mjs'); require('./d.mjs');",
    'c.mjs': "console.log('c');",
    'd.mjs': "console.log('d');",
  },
  'runs the siblings of a module that awaits': {
    'main.mjs': "import './a.mjs'; import './b.mjs'; console.log('main');",
    'a.mjs': "console.log('a'); await new Promise((r) => setTimeout(r, 5)); console.log('a again');",
    'b.mjs': "console.log('b');",
  },
  'hoists functions through a cycle, and not constants': {
    'main.mjs': "import './a.mjs'; export function early() { return 1; } export const late = 2;",
    'a.mjs':
      "import { early, late } from './main.mjs'; console.log(early()); try { late; } catch (e) { console.log(e.name); }",
  },
  'supports re-exports': {
    'main.mjs':
      "import * as all from './a.mjs'; console.log(Object.keys(all), all.inner.x, all.sep, all.fromCommonJs, all['a b']);",
    'a.mjs': `export * from './b.mjs'; export * as inner from './b.mjs'; export * from './c.cjs';
      export { sep } from 'node:path'; export { default as 'a b' } from './b.mjs';`,
    'b.mjs': 'export const x = 1; export default 2;',
    'c.cjs': 'exports.fromCommonJs = 3;',
  },
  'finds the names that CommonJS exports': {
    'main.mjs': `for (const name of 'abcde') { const m = await import('./' + name + '.cjs'); console.log(Object.keys(m), m.default, m.x); }`,
    'a.cjs': "exports.x = 1; module.exports.y = 2; exports['z-z'] = 3;",
    'b.cjs': 'const x = 1, y = 2; module.exports = { x, y };',
    'c.cjs': "module.exports = require('./a.cjs');",
    'd.cjs': "Object.defineProperty(exports, '__esModule', { value: true }); exports.default = 1; exports.x = 2;",
    'e.cjs': 'module.exports = Object.fromEntries([["x", 1]]);',
  },
  'shares a CommonJS or JSON file between import and require': {
    'main.mjs': `import a from './a.cjs'; import b from './b.json' with { type: 'json' }; import { createRequire } from 'module';
      const require = createRequire(import.meta.url);
      const again = await import('./b.json', { with: { type: 'json' } });
      console.log(a === require('./a.cjs'), b === require('./b.json'), again.default === b, Object.keys(again));`,
    'a.cjs': '',
    'b.json': { a: 1 },
  },
  "imports Node's modules whole, by name and as a namespace": {
    'main.mjs': `import path, { join, sep as separator } from 'path';
      import * as os from 'node:os';
      import { /* it's */ inspect
      } from "util"
      import * as again from 'node:path';
      import { all } from './a.mjs';
      console.log(path.join === join, separator, again.default === path, again === await import('path'), inspect(os['E' + 'OL']));
      console.log(typeof all['base' + 'name']);`,
    'a.mjs': "export * /* 'all' */ as all from 'path';",
  },
  'gives one namespace for every way to name a module': {
    'main.mjs': `import * as a from './a.mjs';
      const names = ['./a.mjs', './x/../a.mjs', import.meta.dirname + '/a.mjs', new URL('a.mjs', import.meta.url), './%61.mjs'];
      console.log((await Promise.all(names.map((name) => import(name)))).map((m) => m === a));`,
    'a.mjs': "console.log('runs');",
  },
  'loads a module again for each query, and what it imports once': {
    'main.mjs': `import './a.mjs?static';
      for (const end of ['', '?v=1', '?v=1', '?v=2#part', '#part']) await import('./a.mjs' + end);
      console.log((await import('./c.cjs?v=1')).default === (await import('./c.cjs?v=2')).default);`,
    'a.mjs': "import './b.mjs'; console.log(import.meta.url, import.meta.filename); await import('./b.mjs');",
    'b.mjs': "console.log('b');",
    'c.cjs': "console.log('c');",
  },
  'does not treat the entry with a query as the main module': {
    'main.mjs': "console.log(import.meta.main); if (!import.meta.url.includes('?')) await import('./main.mjs?again');",
  },
  'imports a data URL': {
    'main.mjs': `import one from 'data:text/javascript,export default 1'; ${WHY}
      console.log(one, await why('data:text/javascript;base64,' + btoa('import { sep } from "path"; export default sep')));
      console.log(await why('data:text/javascript;charset=utf-8,' + encodeURIComponent('export default "é" + import.meta.url.length')));
      console.log((await import('data:application/json,[1]', { with: { type: 'json' } })).default);`,
  },
  'imports relative to the file that asks, wherever it is called from': {
    'main.cjs':
      "require('./lib/load.cjs')('./a.mjs').then(async (m) => console.log(m.default, (await m.load('./a.mjs')) === m));",
    'a.mjs': "export default 'outer';",
    'lib/load.cjs': 'module.exports = (name) => import(name);',
    'lib/a.mjs': "export default 'inner'; export const load = (name) => import /* x */ (name);",
  },
  'does not rewrite text that only looks like import()': {
    'main.mjs': `const a = { import(x) { return x; } }; class B { static import(x) { return x; } }
      console.log(a.import(1), B.import(2), 'import(3)', /import(4)/.source, typeof (await import('fs')));`,
  },
  'runs a dynamic import after the code that asked for it': {
    'main.cjs':
      "import('./a.mjs').then(() => console.log('then')); process.nextTick(console.log, 'tick'); console.log('sync');",
    'a.mjs': "console.log('a');",
  },
  'lets a module import its importer dynamically': {
    'main.mjs': "import './a.mjs'; export const x = 1; console.log('main');",
    'a.mjs': "import('./main.mjs').then(({ x }) => console.log(x));",
  },
  'makes two imports wait for one module': {
    'main.mjs':
      "console.log((await Promise.all([import('./a.mjs'), import('./b.mjs'), import('./a.mjs')])).map((m) => m.x));",
    'a.mjs': 'export const x = await new Promise((r) => setTimeout(r, 5, 1));',
    'b.mjs': "export { x } from './a.mjs';",
  },
  'has a code for each way in which import() fails': {
    'main.mjs': `${WHY} for (const name of ['./absent.mjs', 'absent', 'node:absent', 'https://a.example/a.js', './syntax.mjs',
      './name.mjs', './name-of-commonjs.mjs', './throws.cjs', './name.mjs', Symbol()]) console.log(await why(name));`,
    'syntax.mjs': 'export const = 1;',
    'name.mjs': "import { absent } from 'node:path';",
    'name-of-commonjs.mjs': "import { absent } from './empty.cjs';",
    'empty.cjs': '',
    'throws.cjs': "throw Object.assign(new RangeError('x'), { code: 'MINE' });",
  },
  'still imports a module that was part of a failed import': {
    'main.mjs': `${WHY} console.log(await why('./broken.mjs'), await why('./good.mjs'));`,
    'broken.mjs': "import { absent } from './good.mjs';",
    'good.mjs': "export default 'good';",
  },
  'rejects every importer with the one error that a module threw': {
    'main.mjs': `const errors = [];
      for (const name of ['./a.mjs', './b.mjs', './a.mjs']) await import(name).catch((error) => errors.push(error));
      console.log(errors.map((error) => error === globalThis.thrown));`,
    'a.mjs': "console.log('runs'); throw (globalThis.thrown = new (class Mine extends Error {})('x'));",
    'b.mjs': "import './a.mjs'; console.log('never');",
  },
  'rejects with a primitive that a module threw': {
    'main.mjs': "for (const n of 'abc') await import('./' + n + '.mjs').catch((thrown) => console.log([thrown]));",
    'a.mjs': 'throw 5;',
    'b.mjs': 'throw null;',
    'c.mjs': "await 0; throw 'text';",
  },
  'skips a shebang in a module': {
    'main.mjs': "#!/usr/bin/env node\nimport './a.js';",
    'a.js': '#!/bin/x\nconsole.log(1); export {};',
  },
};
