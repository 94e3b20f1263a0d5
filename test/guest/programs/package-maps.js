/** A program that loads each name by `require` and by `import`. Each of `files` exports its own path. */
function loading(names, manifests, files) {
  const main = `import { createRequire } from 'node:module';
    for (const name of ${JSON.stringify(names)}) {
      const required = await Promise.try(createRequire(import.meta.url), name).catch((error) => error.code);
      console.log(name, required, await import(name).then((m) => m.default, (error) => error.code));
    }`;
  const contents = files.map((file) => [file, `module.exports = '${file}';`]);
  return { 'main.mjs': main, ...manifests, ...Object.fromEntries(contents) };
}

const exporting = (exports, subpaths, files) =>
  loading(
    subpaths.map((subpath) => `p${subpath}`),
    { 'node_modules/p/package.json': { name: 'p', main: 'main.js', exports } },
    files.map((file) => `node_modules/p/${file}`),
  );

export default {
  'prefers exports to main, and hides all else': exporting(
    './a.js',
    ['', '/a.js', '/package.json'],
    ['a.js', 'main.js'],
  ),
  'takes the first condition that holds': exporting(
    { types: './x.js', browser: './x.js', node: { import: './a.js', require: './b.js' }, default: './x.js' },
    [''],
    ['a.js', 'b.js', 'x.js'],
  ),
  'skips a condition that has no match': exporting(
    { '.': { node: { deno: './x.js' }, default: './a.js' }, './sync': { 'module-sync': './a.js', default: './x.js' } },
    ['', '/sync'],
    ['a.js', 'x.js'],
  ),
  'takes the most specific pattern': exporting(
    {
      './*': './all/*.js',
      './a/*': './a/*.js',
      './a/*.js': './a/*.js',
      './a/exact': './x.js',
      './twice/*': './*/*.js',
    },
    ['/b', '/a/b', '/a/b.js', '/a/exact', '/a/c/d', '/twice/all', '/absent'],
    ['all/b.js', 'all/all.js', 'a/b.js', 'a/c/d.js', 'x.js'],
  ),
  'hides what is mapped to null': exporting(
    { './*': './*.js', './private/*': null, './b': { node: null, default: './b.js' } },
    ['/a', '/private/a', '/b'],
    ['a.js', 'b.js', 'private/a.js'],
  ),
  'takes the first valid target of a list': exporting(
    { '.': [{ deno: './x.js' }, 'invalid', './a.js'], './absent': ['./absent.js', './a.js'] },
    ['', '/absent'],
    ['a.js', 'x.js'],
  ),
  'rejects a target outside its package': exporting(
    { './up': '../q/a.js', './bare': 'a.js', './through': './x/../../q/a.js', './*': './*' },
    ['/up', '/bare', '/through', '/x/../../q/a.js'],
    ['a.js', '../q/a.js'],
  ),
  'adds no extension to a target': exporting('./a', [''], ['a.js']),
  'lets a package import itself by name': loading(
    ['@me/tool', '@me/tool/b', '@me/tool/a.js'],
    { 'package.json': { name: '@me/tool', exports: { '.': './a.js', './b': './b.js' } } },
    ['a.js', 'b.js'],
  ),
  'follows an imports map to files and packages': loading(
    ['#a', '#lib/b', '#either', '#package', '#absent', '#hidden'],
    {
      'package.json': {
        imports: {
          '#a': './a.js',
          '#lib/*': './lib/*.js',
          '#either': { import: './a.js', require: './lib/b.js' },
          '#package': 'p',
          '#hidden': null,
        },
      },
    },
    ['a.js', 'lib/b.js', 'node_modules/p/index.js'],
  ),
  'reads main, and neither module nor browser': loading(
    ['p', 'q', '@s/r', 'p/b.js'],
    {
      'node_modules/p/package.json': { main: './a', module: 'b.js', browser: 'b.js' },
      'node_modules/q/package.json': { main: 'lib/' },
      'node_modules/@s/r/package.json': { main: '', exports: null },
    },
    ['node_modules/p/a.js', 'node_modules/p/b.js', 'node_modules/q/lib/index.js', 'node_modules/@s/r/index.js'],
  ),
  'takes the nearest copy of a package': {
    'src/deep/main.js': "console.log(require('p'), require('q'), require('r'));",
    'src/node_modules/p/index.js': "module.exports = 'near';",
    'node_modules/p/index.js': "module.exports = 'far';",
    'node_modules/q/index.js': "module.exports = require('p');",
    'node_modules/r/index.js': "module.exports = require('p');",
    'node_modules/r/node_modules/p/index.js': "module.exports = 'own';",
  },
  'rejects a package.json that is not JSON': loading(['p'], { 'node_modules/p/package.json': '{' }, [
    'node_modules/p/index.js',
  ]),
};
