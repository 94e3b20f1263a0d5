/** Runs the same tests on every backend: the same skill under the same policy must give the same envelope. */
import assert from 'node:assert/strict';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe } from 'node:test';
import { gzipSync } from 'node:zlib';
import { TEST_BY_BACKEND } from './support/engine.js';
import { cli, folder, openSandbox, script, skillWith, startCli } from './support/sandbox.js';
import { serve } from './support/server.js';
import { FETCHER } from './support/skills.js';

process.env.KEY = 'the-value';
const FS = 'const fs = require("fs");';

for (const [backend, test] of Object.entries(TEST_BY_BACKEND)) {
  describe(backend, async () => {
    let onEvent = () => {};
    const sandbox = await openSandbox({ onEvent: (event) => onEvent(event) });
    const exec = (skill, options) => sandbox.exec(skill, { backend, ...options });
    const run = (code, options, name) => exec(script(code, name), options);

    test('a function gets its input and context, in every module format', async () => {
      const body = '({ a }, ctx) => { console.log("hi"); ctx.log("ho"); return [a, ctx.workdir, ctx.executionId]; }';
      const sources = {
        'skill.mjs': `await new Promise((resolve) => setTimeout(resolve)); export default ${body}`,
        'skill.js': `export const run = async ${body}`,
        'skill.cjs': `setInterval(() => {}, 50); module.exports = ${body}`,
        'skill.ts': `enum Kind { A } const kind: Kind = Kind.A; export default ${body}`,
      };
      for (const [name, code] of Object.entries(sources)) {
        const { data, meta } = await run(code, { input: { a: 1 } }, name);
        assert.deepEqual(data, [1, '/scratch', meta.executionId], name);
        assert.deepEqual([meta.backend, meta.exitCode, meta.logs], [backend, null, { stdout: 'hi\n', stderr: 'ho\n' }]);
      }
    });

    test('TypeScript may import a type without marking it as one', async () => {
      const skill = folder({
        'skill.yaml': 'name: a',
        'types.ts': 'export type Level = number; export const TOP = 3;',
        'index.ts': 'import { Level, TOP } from "./types.js"; export default (): Level => TOP;',
      });
      assert.equal((await exec(skill)).data, 3);
    });

    test("a skill's own file is read-only, and a copy of it is not", async () => {
      const copying = `${FS} fs.copyFileSync(__filename, "a"); fs.appendFileSync("a", "b"); fs.writeFileSync(__filename, "")`;
      const { error, meta } = await run(copying);
      assert.match(error.message, /(EROFS|EACCES).*\/skill\/skill\.js/);
      assert.match(error.hint, /write only to its working directory/);
      assert.equal(meta.files[0].bytes, copying.length + 1);
    });

    test('a file that the skill removes stays on the host, and the call says so', async () => {
      const files = ['gone', 'kept'].map((name) => join(folder({ [name]: 'x' }), name));
      const { meta } = await run(`${FS} fs.rmSync("gone"); console.log(1)`, { files });
      assert.deepEqual(meta.warnings, ['The skill removed its copy of 1 of your files. Yours remain: "gone".']);
      assert.equal(readFileSync(files[0], 'utf8'), 'x');
    });

    test('a program gets its arguments and stdin, and its stdout, stderr and exit code are reported separately', async () => {
      const code = `${FS} process.stdout.write(JSON.stringify([process.argv.slice(1), fs.readFileSync(0, "utf8")])); console.error("ho"); process.exitCode = 3`;
      const { data, error, meta } = await run(code, { args: ['a b', '', '$HOME;*'], stdin: 'x' });
      assert.deepEqual(data, [['/skill/skill.js', 'a b', '', '$HOME;*'], 'x']);
      assert.deepEqual([error.code, meta.exitCode, meta.logs.stderr], ['SKILL_ERROR', 3, 'ho\n']);
    });

    test('a file with a "run only if main" guard runs once', async () => {
      const esm = 'export default () => "function"; if (import.meta.main) console.log("program")';
      const cjs = 'module.exports = { helper() {} }; if (require.main === module) console.log("program")';
      assert.equal((await run(esm)).data, 'program\n');
      assert.equal((await run(esm, { input: 1 })).data, 'function');
      assert.equal((await run(cjs, { input: 1 })).data, 'program\n');
    });

    test('a skill can import and read the other files in its folder, and TypeScript may omit an extension', async () => {
      const files = { 'SKILL.md': '---\nname: a\n---', 'data.txt': 'data', 'lib/n.ts': 'export const n: number = 1' };
      const code =
        'import fs from "fs"; import { n } from "./lib/n"; export default () => n + fs.readFileSync("/skill/data.txt", "utf8")';
      assert.equal((await exec(folder({ ...files, 'index.ts': code }))).data, '1data');
    });

    test('input and output are validated against the schemas', async () => {
      const skill = skillWith({ parameters: { n: { type: 'integer', default: 2 } }, returns: { type: 'array' } });
      assert.equal((await exec(skill, { input: { n: 'x' } })).error.code, 'INVALID_INPUT');
      const { data, error } = await exec(skill);
      assert.deepEqual([data, error.code], [{ n: 2 }, 'INVALID_OUTPUT']);
    });

    test('a failure names its cause, however the skill fails', async () => {
      const thrown = (
        await run('export default () => {\n throw Object.assign(new Error("gone"), { code: "E_GONE" }); }')
      ).error;
      assert.deepEqual([thrown.code, thrown.message, thrown.skillCode], ['SKILL_ERROR', 'gone', 'E_GONE']);
      assert.match(thrown.details.stack, /\/skill\/skill\.js:2:/);
      assert.equal((await run('setTimeout(() => { throw new Error("late"); })')).error.message, 'late');
      assert.equal(
        (await run('console.log(\'{"status":"error","error":"no such file"}\')')).error.message,
        'no such file',
      );
      assert.match((await run('export default () => new Promise(() => {})')).error.message, /never settles/);
      assert.equal((await run('export default () => 1n')).error.code, 'INVALID_OUTPUT');
      assert.equal((await run('require("left-pad")')).error.code, 'MISSING_DEPENDENCY');
    });

    test("the skill is read-only, nothing of the host's is visible, and nothing survives a call", async () => {
      const skill = script(`${FS} module.exports = (hostFile) => {
        const places = ['/scratch', process.env.HOME, process.env.TMPDIR];
        const found = places.flatMap((place) => fs.readdirSync(place));
        for (const place of places) fs.writeFileSync(place + '/mark', '');
        const fails = (attempt) => { try { attempt(); return false; } catch { return true; } };
        const attempts = [() => fs.chmodSync(__filename, 0o777), () => fs.writeFileSync('/skill/new', ''), () => fs.writeFileSync('/new', '')];
        return [found, attempts.every(fails), fs.existsSync(hostFile), process.env.KEY ?? null, process.cwd()];
      }`);
      for (const _ of [1, 2])
        assert.deepEqual((await exec(skill, { input: skill })).data, [[], true, false, null, '/scratch']);
    });

    test('input files are copied in, and only new or changed files are copied out', async () => {
      const [top, outDir] = [
        folder({ 'in/same': 'a', 'in/edit': 'a', 'in/move': Buffer.from([255, 216, 0]), 'in/empty': '' }),
        folder(),
      ];
      const code = `${FS} fs.writeFileSync('in/edit', 'b'); fs.renameSync('in/move', 'é x'); fs.writeFileSync('run', '', { mode: 0o755 }); fs.writeFileSync('in/same', 'a')`;
      const { meta } = await run(code, { files: [join(top, 'in')], outDir });
      assert.deepEqual(
        meta.files.map(({ path }) => path),
        ['in/edit', 'run', 'é x'],
      );
      assert.deepEqual([...readFileSync(join(outDir, 'é x'))], [255, 216, 0]);
      assert.deepEqual(
        [statSync(join(outDir, 'run')).mode & 0o700, statSync(join(outDir, 'run')).uid],
        [0o700, process.getuid()],
      );
    });

    test('bytes and headers pass through fetch unchanged', async () => {
      const { url, host, seen } = await serve((_, response, body) => response.writeHead(200, { 'X-A': '1' }).end(body));
      const code = `export default async (url) => { const response = await fetch(url, { method: 'POST', body: new Uint8Array([255, 216, 0]) });
        return [response.headers.get('x-a'), [...(await response.bytes())]]; }`;
      const { data, meta } = await run(code, { input: url, allowHosts: [host] });
      assert.deepEqual([data, [...seen[0].body], meta.usage.requests], [['1', [255, 216, 0]], [255, 216, 0], 1]);
    });

    test('a request to another port, method or path, or a redirect to one, is denied and never sent', async () => {
      const other = await serve();
      const own = await serve((_, response) => response.writeHead(302, { location: other.url }).end());
      const skill = script(
        'export default async ([url, method]) => { if (!(await fetch(url, { method })).ok) throw new Error("no"); }',
      );
      const allowHosts = [{ host: own.host, methods: ['GET'], paths: ['/ok'] }];
      const cases = [
        [`${own.url}/ok`, 'GET', `${other.url}/`],
        [`${other.url}/ok`, 'GET'],
        [`${own.url}/ok`, 'PUT'],
        [`${own.url}/no`, 'GET'],
      ];
      for (const [url, method, denied = url] of cases) {
        const { error } = await exec(skill, { input: [url, method], allowHosts });
        assert.deepEqual([error.code, error.details.url], ['NETWORK_DENIED', denied]);
      }
      assert.deepEqual([own.seen.length, other.seen.length], [1, 0]);
    });

    test('a secret reaches its host, and the skill sees neither it nor its echo', async () => {
      const { url, host, seen } = await serve((request, response) => response.end(request.headers['x-key']));
      const { data } = await exec(FETCHER, {
        input: { url, headers: { 'x-key': '$KEY' } },
        allowHosts: [host],
        secrets: [`KEY@${host}`],
      });
      assert.equal(seen[0].headers['x-key'], 'the-value');
      assert.match(data.text, /^sandbox_secret_/);
    });

    test('exceeding each limit gives its own error code, and the next call still works', async () => {
      const bomb = await serve((_, response) =>
        // A process gets a body as it was sent, and decompresses it within its own memory limit.
        backend === 'isolate'
          ? response.writeHead(200, { 'content-encoding': 'gzip' }).end(gzipSync(Buffer.alloc(2e6)))
          : response.end(Buffer.alloc(2e6)),
      );
      const cases = [
        ['TIMEOUT', { timeout: '1s' }, 'setInterval(() => {}, 100)'],
        ['CPU_LIMIT', { cpu: '500ms' }, 'for (;;);'],
        ['MEMORY_LIMIT', { memory: '64MB' }, 'const all = {}; for (let n = 0; n < 1e8; n++) all["key" + n] = n;'],
        ['DISK_LIMIT', { disk: '1MB' }, `${FS} fs.writeFileSync('a', Buffer.alloc(2e6))`],
        [
          'DISK_LIMIT',
          { disk: '1MB' },
          `${FS} for (const path of ['a', '/tmp/b']) fs.writeFileSync(path, Buffer.alloc(7e5))`,
        ],
        ['DISK_LIMIT', { files: 20 }, `${FS} for (let n = 0; n < 30; n++) fs.writeFileSync('f' + n, '')`],
        ['OUTPUT_LIMIT', { output: '1kB' }, 'console.log("x".repeat(2000))'],
        ['OUTPUT_LIMIT', {}, `${FS} for (;;) fs.writeSync(1, "x".repeat(999))`],
        ['OUTPUT_LIMIT', {}, 'module.exports = () => "x".repeat(2e7)'],
        ['NETWORK_LIMIT', { response: '1MB' }, `fetch('${bomb.url}').then((response) => response.text())`],
        ['NETWORK_LIMIT', { requests: 0 }, `fetch('${bomb.url}').then(({ ok }) => process.exit(ok ? 0 : 1))`],
      ];
      for (const [code, limits, source] of cases)
        assert.equal((await run(source, { limits, allowHosts: [bomb.host] })).error?.code, code, source);
      const { data, meta } = await run('module.exports = () => { console.log("x".repeat(2e6), "end"); return 1; }');
      assert.equal(data, 1);
      assert.match(meta.logs.stdout, /^x+\n\[cut: the log passed 1MB\]\nx+ end\n$/);
    });

    test('a signal cancels a call, and its log is kept', async () => {
      const controller = new AbortController();
      onEvent = ({ type }) => type === 'log' && controller.abort();
      const { error, meta } = await run('console.log("started"); for (;;);', { signal: controller.signal });
      assert.deepEqual([error.code, meta.logs.stdout], ['CANCELED', 'started\n']);
    });

    test('--raw passes streams and the exit code through, and does not wait for stdin that is never read', async () => {
      const upper = script(
        `${FS} process.stdout.write(fs.readFileSync(0, 'utf8').toUpperCase()); process.exitCode = 4`,
      );
      const stdin = 'x'.repeat(300_000);
      const { code, stdout, stderr } = await cli(['exec', upper, '--raw', '--backend', backend], { stdin });
      assert.deepEqual([code, stdout, stderr], [4, stdin.toUpperCase(), '']);
      const { done } = startCli(['exec', script('console.log("hi")'), '--raw', '--backend', backend], { stdin: null });
      assert.equal((await done).stdout, 'hi\n');
    });
  });
}
