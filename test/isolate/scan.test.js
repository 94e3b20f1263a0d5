/** Tests the import scan, which decides whether a script needs more than the isolate provides. */
import assert from 'node:assert/strict';
import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { WorkerPool } from '../../src/backends/isolate/pool.ts';
import { scanImports } from '../../src/backends/isolate/scan.ts';
import { SkillLoader } from '../../src/skill/loader.ts';
import { effective } from '../support/policy.js';
import { folder, ROOT, run } from '../support/sandbox.js';
import { withWorker } from './workers.js';

const pool = new WorkerPool({ size: 1, isLongLived: false });
after(() => pool.close());
const { signal } = new AbortController();
const policy = effective('strict');
const NOTHING = { unsupported: undefined, missingPackage: undefined, openImporter: undefined };

const load = (files) => new SkillLoader().load(folder({ 'skill.yaml': 'name: demo', ...files }));
const scan = async (files) =>
  scanImports(pool, { skill: await load(files), script: Object.keys(files)[0], policy, signal });

/** Scans each text as a file of the same skill, so that one worker serves them all. */
async function eachScan(texts, extension = 'js') {
  const files = Object.fromEntries(texts.map((text, index) => [`${index}.${extension}`, text]));
  const skill = await load(files);
  return Promise.all(Object.keys(files).map((script) => scanImports(pool, { skill, script, policy, signal })));
}

async function assertLacks(cases, extension) {
  const scans = await eachScan(Object.keys(cases), extension);
  const found = Object.keys(cases).map((text, index) => [text, scans[index].unsupported?.replace(/^\S+ /, '')]);
  assert.deepEqual(Object.fromEntries(found), cases);
}

const lackNothing = (texts) => Object.fromEntries(texts.map((text) => [text, undefined]));
const inTemplate = (code) => `\`a \${${code}} b\``;

test('a module that the isolate lacks is found however it is imported', () =>
  assertLacks({
    "import { exec } from 'node:child_process'": 'imports child_process',
    'import "net"': 'imports net',
    "import { createRequire } from 'module'; const load = createRequire(import.meta.url); load('tls')": 'imports tls',
    "import m from 'module'; m.createRequire(new URL(import.meta.url))('dns')": 'imports dns',
    "var cp = __require('child_process')": 'imports child_process',
    "module.require('cluster')": 'imports cluster',
    "process.getBuiltinModule('node:vm')": 'imports vm',
    'import \'data:text/javascript,import "tls"\'': 'data URL imports tls',
    "export * as v from 'v8'": 'imports v8',
    'const a = 1 / 2, b = require(`dgram`), c = 3 / 4': 'imports dgram',
    "async function f() { await import('node:sqlite') }": 'imports sqlite',
    [inTemplate("({ a: 1 }).a + require('dns')")]: 'imports dns',
    "if (1) /'/.test(''); /[/`]/; require('tls')": 'imports tls',
  }));

test('inheriting from a class with call or apply, and changing the time zone, are found', () =>
  assertLacks({
    "const zlib = require('zlib'); function Own() { zlib.Inflate.call(this) }": 'uses zlib.Inflate.call',
    "import http from 'http'; function Own() { http.Agent.apply(this, []) }": 'uses http.Agent.apply',
    "process.env.TZ = 'Asia/Tokyo'": 'uses a time zone set in process.env.TZ',
    'process.env.TZ ||= zone': 'uses a time zone set in process.env.TZ',
    ...lackNothing([
      "process.env.TZ = 'UTC'",
      "process.env.TZ === zone; process.env.TZ || 'Asia/Tokyo'",
      "const zlib = require('zlib'); zlib.gzip.call(zlib); zlib.Gzip()",
    ]),
  }));

test('comments, strings, patterns, computed names and types are not imports', async () => {
  const texts = [
    "// require('net')\n/* import 'net' */",
    `"require('net')"; 'it\\'s import "net"'`,
    `${inTemplate('1').slice(0, -1)} require('net')\``,
    "const pattern = /require('net')/",
    "other.require('net'); require('net' + suffix)",
    "export const from = 'net'; export default 'net'",
  ];
  await assertLacks(lackNothing(texts));
  const types = ["import type { Socket } from 'net'", "import { Socket } from 'net'; let a: Socket | import('tls').X"];
  await assertLacks(lackNothing([...types, 'let socket: WebSocket']), 'ts');
});

test('a plain use of an export or a global that the isolate lacks is found', async () => {
  await assertLacks({
    "import crypto from 'crypto'; crypto.generatePrime()": 'uses crypto.generatePrime',
    "import * as files from 'node:fs'; files.promises.watch('.')": 'uses fs/promises.watch',
    "import fs, { readFile, watch as look } from 'fs'; look('.')": 'uses fs.watch',
    "const { argon2 } = require('crypto'); promisify(argon2)": 'uses crypto.argon2',
    "const { watch: look } = await import('fs'); look('.')": 'uses fs.watch',
    "require('os').setPriority(1)": 'uses os.setPriority',
    'process.kill(1)': 'uses process.kill',
    'new WebSocket(url)': 'uses WebSocket',
    'new globalThis.MessageChannel()': 'uses MessageChannel',
  });
  await assertLacks({ "import fs from 'fs'; fs.watch(__dirname as string)": 'uses fs.watch' }, 'ts');
});

test('a use is found when only its result is tested', () =>
  assertLacks({
    "const server = require('http').createServer(); typeof server.listen": 'uses http.createServer',
    'typeof process.report.getReport()': 'uses process.report',
  }));

test("indirect uses are found in the skill's own files, and not in its packages", async () => {
  const cases = {
    "const fs = require('fs'); const { statfsSync } = fs; statfsSync('.')": 'uses fs.statfsSync',
    "const { statfs } = require('fs').promises; statfs('.')": 'uses fs/promises.statfs',
    "(await import('node:fs')).watch('.')": 'uses fs.watch',
    "const fs_1 = __importDefault(require('fs')); fs_1.default.watch('.')": 'uses fs.watch',
    "const Module = require('module'); Module.prototype.require = hook": 'uses module.prototype',
    'performance.timerify(work)': 'uses perf_hooks.timerify',
    "new Function('name', 'return import(name)')": 'uses import() in generated code',
  };
  await assertLacks({ ...cases, ...lackNothing(["const fs = require('fs'); const { watch } = fs; watch?.('.')"]) });
  const packageFiles = Object.keys(cases).map((text, index) => [`node_modules/p/${index}.js`, text]);
  const entry = packageFiles.map(([path]) => `require('./${path}');`).join('');
  assert.deepEqual(await scan({ 'a.js': entry, ...Object.fromEntries(packageFiles) }), NOTHING);
});

test('a TypeScript namespace is found if it holds values', () =>
  assertLacks(
    {
      'namespace N { export const a = 1 }\nN.a': 'uses a TypeScript namespace that holds values',
      'namespace T { export type A = 1 }\nlet a: T.A': undefined,
    },
    'ts',
  ));

test('a feature test, an unused import and a local name do not count as uses', () =>
  assertLacks(
    lackNothing([
      "if (typeof WebSocket !== 'undefined') new WebSocket(url)",
      'if (globalThis.navigator) navigator.language',
      "'WebSocket' in globalThis && new WebSocket(url)",
      "const fs = require('fs'); if (typeof fs.watch === 'function') fs.watch('.')",
      "import { watch, readFileSync } from 'fs'; readFileSync('a')",
      'class WebSocket {} new WebSocket()',
      'function f(navigator) { navigator.go(); other.fs.watch() }',
    ]),
  ));

test('net may be used for address checks, and any other use counts as a socket', async () => {
  await assertLacks(
    lackNothing([
      "import { isIP, isIPv6 as six } from 'node:net'",
      "import net from 'net'; net.isIP(a) || net.isIPv4(a)",
      "const check = require('net').isIP",
    ]),
  );
  const sockets = [
    "import { isIP, connect } from 'net'",
    "import net from 'net'; net.isIP(a); open(net)",
    "const net_1 = __importDefault(require('net'))",
    "require('net').connect(1)",
    "export * from 'net'",
  ];
  await assertLacks(Object.fromEntries(sockets.map((text) => [text, 'imports net'])));
});

test('only a listed package gets stubs, and only for the modules that are listed for it', async () => {
  const unsupported = async (name, module) =>
    (await scan({ 'a.js': `require('${name}')`, [`node_modules/${name}/index.js`]: `require('${module}')` }))
      .unsupported;
  assert.equal(await unsupported('commander', 'child_process'), undefined);
  assert.equal(await unsupported('commander', 'tls'), 'node_modules/commander/index.js imports tls');
  assert.equal(await unsupported('execa', 'child_process'), 'node_modules/execa/index.js imports child_process');
});

test('a package that uses a stubbed feature of another package is found', async () => {
  const files = {
    'a.js': "require('tool')",
    'node_modules/tool/index.js': "require('commander').program.command('add', 'Adds one')",
    'node_modules/commander/index.js': "require('child_process')",
  };
  assert.equal((await scan(files)).unsupported, "node_modules/tool/index.js uses commander's executable subcommands");
});

test('imports are followed through files, cycles and packages', async () => {
  const files = {
    'scripts/a.ts': "import './b.js'",
    'scripts/b.ts': "import './a.js'; import 'outer'",
    'scripts/unused.js': "import 'net'",
    'node_modules/outer/index.js': "require('./build/fast.node'); require('@scope/absent/part')",
    'node_modules/outer/build/fast.node': '',
  };
  assert.deepEqual(await scan(files), {
    unsupported: 'node_modules/outer/index.js imports the native addon node_modules/outer/build/fast.node',
    missingPackage: '@scope/absent',
    openImporter: undefined,
  });
});

test("an import inside try is optional in a package, but required in the skill's own code", async () => {
  const tries = "try { require('optional') } catch {}";
  assert.deepEqual(await scan({ 'a.js': "require('p')", 'node_modules/p/index.js': tries }), NOTHING);
  assert.equal((await scan({ 'a.js': tries })).missingPackage, 'optional');
});

test('broken code and missing files are left for the run to report', async () => {
  const files = {
    'a.js': "require('./absent'); require('../outside'); require('./b.ts'); require('p/absent'); `open",
    'b.ts': 'let = : ;',
    'node_modules/p/package.json': '{}',
  };
  assert.deepEqual(await scan(files), { ...NOTHING, openImporter: 'a.js' });
});

test('a scan is cached, and its worker can still serve a call under "reuse: never"', async () => {
  const what = { skill: await load({ 'a.js': '' }), script: 'a.js', signal };
  const never = effective({ isolate: { reuse: 'never' } });
  const worker = () => withWorker(pool, what.skill.digest, (taken) => taken, { reuse: 'never' });
  const before = await worker();
  const first = await scanImports(pool, { ...what, policy: never });
  assert.equal(await worker(), before);
  assert.equal(await scanImports(undefined, { ...what, policy: never }), first);
});

test('the unsupported names that the build lists match those of a real isolate', async () => {
  const { globalThis: globals, ...modules } = JSON.parse(
    readFileSync(join(ROOT, 'dist/worker/unsupported-names.json'), 'utf8'),
  );
  const ofNode = Object.keys(modules).map((name) => [name, Object.keys(process.getBuiltinModule(name))]);
  const { data } = await run(
    `module.exports = ({ ofNode, globals }) => ({
      modules: Object.fromEntries(ofNode.map(([id, names]) => [id, names.filter((name) => !(name in require(id)))])),
      globals: globals.filter((name) => !(name in globalThis)),
    })`,
    { input: { ofNode, globals: Object.getOwnPropertyNames(globalThis).filter((name) => !name.startsWith('__')) } },
  );
  const onlyThrow = [
    ...['abort', 'dlopen', 'execve', 'getActiveResourcesInfo', 'kill', 'ref', 'resourceUsage', 'unref'],
    ...['initgroups', 'setegid', 'seteuid', 'setgid', 'setgroups', 'setuid', 'setUncaughtExceptionCaptureCallback'],
  ];
  modules.process = modules.process.filter((name) => !onlyThrow.includes(name));
  // Node adds this one when `crypto` loads, as it has here.
  modules.constants.push('defaultCipherList');
  assert.deepEqual(data, { modules, globals });
});

test('the example skills need nothing that the isolate lacks', async () => {
  const entries = globSync('skills/*/index.ts', { cwd: ROOT });
  assert.notDeepEqual(entries, []);
  for (const entry of entries) {
    const skill = await new SkillLoader().load(join(ROOT, entry));
    assert.deepEqual(await scanImports(pool, { skill, script: skill.script, policy, signal }), NOTHING, entry);
  }
});
