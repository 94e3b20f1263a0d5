/** Tests how the isolate decides whether to call an entry as a function or run it as a program. */
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { folder, openSandbox, run } from '../support/sandbox.js';
import { serve } from '../support/server.js';
import { dataOf, errorOf, skillOf } from './skills.js';

describe('a function receives the input and returns the result', () => {
  const files = {
    'default.js': 'export default (input) => input.n + 1;',
    'default.mjs': 'export default async function ({ n }) { return n + 1; }',
    'run.js': 'export const run = ({ n }) => n + 1;',
    'module-exports.js': 'module.exports = ({ n }) => n + 1;',
    'exports-run.cjs': 'exports.run = ({ n }) => n + 1;',
    'compiled.js': 'exports.__esModule = true; exports.default = ({ n }) => n + 1;',
    'typed.ts':
      'interface In { n: number }\nenum Step { One = 1 }\nexport default ({ n }: In): number => n + Step.One;',
    'typed.cts': 'export = ({ n }: { n: number }) => n + 1;',
    'typed.mts':
      'class Box { constructor(public n: number) {} }\nexport const run = (input: Box) => new Box(input.n).n + 1;',
    'shebang.js': '#!/usr/bin/env node\nexport default ({ n }) => n + 1;',
    'no-extension': '#!/usr/bin/env node\nmodule.exports = ({ n }) => n + 1;',
    'bom-crlf.ts': '\ufeff#!/usr/bin/env tsx\r\nconst one: number = 1;\r\nexport default ({ n }) => n + one;\r\n',
    'awaits.js': 'const one = await new Promise((r) => setTimeout(r, 5, 1));\nexport default ({ n }) => n + one;',
    'leaves-a-timer.js': 'export default ({ n }) => { setInterval(() => {}, 1); return n + 1; };',
    'reads-arguments.js': "const loud = process.argv.includes('-v');\nexport default ({ n }) => n + 1;",
    'name with spaces #1%.js': "export default ({ n }) => n + Number(import.meta.url.endsWith('%20%231%25.js'));",
  };
  const exec = skillOf(files);
  for (const name of Object.keys(files))
    test(name, async () => assert.equal(await dataOf(exec(name, { input: { n: 1 } })), 2));
});

describe('a program', () => {
  const exec = skillOf({
    'input.js': "console.log(JSON.stringify([process.argv.slice(2), require('fs').readFileSync(0, 'utf8')]));",
    'both.js': "export default () => 'called';\nconsole.log('loaded');",
    'class.js': "export default class Tool {}\nconsole.log('program');",
    'returns.js': "console.log('early');\nreturn;\nconsole.log('late');",
    'exits.mjs': "await new Promise((r) => setTimeout(r));\nconsole.log('report');\nprocess.exit(4);",
    'listens.mjs':
      "process.on('uncaughtException', (e) => console.log(e.code));\nawait 0;\nthrow Object.assign(new Error('x'), { code: 'MINE' });",
    'rejects.mjs':
      "process.on('unhandledRejection', (e) => console.log(e.message));\nPromise.reject(new Error('heard'));\nawait new Promise((r) => setTimeout(r, 5));",
    'order.mjs':
      "process.nextTick(() => console.log('tick'));\nPromise.resolve().then(() => console.log('promise'));\nconsole.log('sync');",
  });
  test('gets the input as its argument and on stdin', async () =>
    assert.deepEqual(await dataOf(exec('input.js', { input: { a: 1 } })), [['{"a":1}'], '{"a":1}']));
  test('is how every file runs when the call has arguments', async () => {
    assert.equal(await dataOf(exec('both.js', { args: ['x'] })), 'loaded\n');
    assert.equal(await dataOf(exec('both.js')), 'called');
  });
  test('may export a class', async () => assert.equal(await dataOf(exec('class.js')), 'program\n'));
  test('may return at its top level', async () => assert.equal(await dataOf(exec('returns.js')), 'early\n'));
  test('keeps its output when it exits with a code', async () => {
    const { data, meta } = await exec('exits.mjs');
    assert.deepEqual([data, meta.exitCode], ['report\n', 4]);
  });
  test('can handle its own top-level error', async () => assert.equal(await dataOf(exec('listens.mjs')), 'MINE\n'));
  test('can handle a rejection while it awaits', async () =>
    assert.equal(await dataOf(exec('rejects.mjs')), 'heard\n'));
  test('runs promises before ticks, if it is an ES module', async () =>
    assert.equal(await dataOf(exec('order.mjs')), 'sync\npromise\ntick\n'));
});

describe('a "run only if main" guard', () => {
  const url = "import { fileURLToPath, pathToFileURL } from 'node:url';";
  const guards = {
    'require-main.cjs': ['', 'require.main === module'],
    'parent.cjs': ['', '!module.parent'],
    'main-module.cjs': ['', 'process.mainModule === module'],
    'main-filename.cjs': ['', 'require.main?.filename === __filename'],
    'filename.cjs': ['', 'process.argv[1] === __filename'],
    'mixed.ts': ["import path from 'path';", 'require.main === module && path.sep'],
    'meta-main.mjs': ['', 'import.meta.main'],
    'meta-filename.ts': ['', 'import.meta.filename === process.argv[1]!'],
    'concatenated.mjs': ['', "import.meta.url === 'file://' + process.argv[1]"],
    'to-url.mjs': [url, 'import.meta.url === pathToFileURL(process.argv[1]).href'],
    'to-path.mjs': [`${url} import { argv } from 'node:process';`, 'fileURLToPath(import.meta.url) === argv[1]'],
    'real.mjs': [`${url} import fs from 'fs';`, 'fs.realpathSync(process.argv[1]) === fileURLToPath(import.meta.url)'],
    'ends-with.mjs': ['', "process.argv.at(1)?.endsWith('ends-with.mjs')"],
    'resolved.cjs': ['', 'require.resolve(process.argv[1]) === __filename'],
    'destructured.mjs': ['', '(() => { const [, script] = process.argv; return script === import.meta.filename; })()'],
    'package.mjs': ["import isMain from 'es-main';", 'isMain(import.meta)'],
  };
  const files = Object.entries(guards).flatMap(([name, [imports, guard]]) => {
    const exported = name.endsWith('.cjs') ? 'exports.run =' : 'export const run =';
    return [
      [name, `${imports}\n${exported} () => 'called';\nif (${guard}) console.log('main');`],
      [
        `user/of-${name.replace('.', '-')}.mjs`.replace('ends-with', 'other'),
        `import '../${name}';\nconsole.log('user');`,
      ],
    ];
  });
  const exec = skillOf({
    ...Object.fromEntries(files),
    'node_modules/es-main/index.js': 'export default (meta) => meta.filename === process.argv[1];',
    'skips-path.cjs': "const [node, script, ...rest] = process.argv;\nmodule.exports = () => 'called';",
    'guard-first.cjs':
      "const main = () => console.log('once');\nif (require.main === module) main();\nmodule.exports = main;",
    'uses-guarded.cjs': "require('./require-main.cjs');\nmodule.exports = () => 'called';",
  });
  for (const [index, name] of Object.keys(guards).entries()) {
    test(`${name} is true for a program, and false for a function call or an import`, async () => {
      assert.equal(await dataOf(exec(name, { args: ['x'] })), 'main\n');
      assert.equal(await dataOf(exec(name)), 'main\n');
      const { data, meta } = await exec(name, { input: {} });
      assert.deepEqual([data, meta.logs.stdout], ['called', '']);
      assert.equal(await dataOf(exec(files[2 * index + 1][0])), 'user\n');
    });
  }
  test('before the export makes the file a program, which runs once', async () =>
    assert.equal(await dataOf(exec('guard-first.cjs', { input: {} })), 'once\n'));
  test("is not detected in code that only skips the script's path", async () =>
    assert.equal(await dataOf(exec('skips-path.cjs')), 'called'));
  test("in another file does not decide the entry's form", async () =>
    assert.equal(await dataOf(exec('uses-guarded.cjs')), 'called'));
});

describe('a folder', async () => {
  const sandbox = await openSandbox();
  const exec = (manifest, files) =>
    sandbox.exec(folder({ 'SKILL.md': `---\nname: tool\ndescription: A tool.\n${manifest}\n---\n`, ...files }));
  test('runs its entry, which finds data beside itself', async () => {
    const code =
      "import fs from 'fs';\nexport default () => fs.readFileSync(new URL('../data.txt', import.meta.url), 'utf8');";
    assert.equal(await dataOf(exec('entry: scripts/a.js', { 'scripts/a.js': code, 'data.txt': 'data' })), 'data');
  });
  test('with "form: function" is never main', async () => {
    const code = "if (require.main === module) process.exit(9);\nmodule.exports = () => 'called';";
    assert.equal(await dataOf(exec('form: function', { 'index.js': code })), 'called');
  });
  test('with "form: function" must export one', () =>
    errorOf(exec('form: function', { 'index.js': 'export const a = 1;' }), 'INVALID_SKILL', /exports none/));
});

describe('the context of a function', () => {
  test("has the call's id, its folder, a signal and a log", async () => {
    const { data, meta } = await run(`export default (input, { executionId, workdir, signal, log }) => {
      log('n = %d', 1);
      return [input, executionId, workdir, signal instanceof AbortSignal, signal.aborted];
    };`);
    assert.deepEqual(data, [{}, meta.executionId, '/scratch', true, false]);
    assert.equal(meta.logs.stderr, 'n = 1\n');
  });
  test('fetches under the policy', async () => {
    const { url, host } = await serve();
    const code = 'export default async (url, { fetch, signal }) => (await fetch(url, { signal })).text();';
    assert.equal(await dataOf(run(code, { input: url, allowHosts: [host] })), 'ok');
    await errorOf(run(code, { input: url }), 'NETWORK_DENIED', /127\.0\.0\.1/);
  });
});
