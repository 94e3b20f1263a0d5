/** Tests where `fs`, `process` and `os` differ from Node on purpose, so that Node cannot be the reference. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { systemServices } from '../../sandboxes/isolate/worker/services/system.ts';
import { folder, openSandbox } from '../support/sandbox.js';

const sandbox = await openSandbox();

/** Runs the source text of `skill` as a function, with `files` next to it. */
async function exec(skill, files = {}) {
  const root = folder({ ...files, 'skill.cjs': `module.exports = ${skill};` });
  const { data, error, meta } = await sandbox.exec(`${root}/skill.cjs`, { root });
  assert.ifError(error);
  return { data, logs: meta.logs };
}

test('the error for an unsupported function names it', async () => {
  const { data } = await exec(() => {
    const fs = require('node:fs');
    const attempts = [
      ...['watch', 'watchFile', 'unwatchFile', 'statfsSync'].map((name) => () => fs[name]('.')),
      () => Reflect.get(fs.promises, 'watch')('.'),
      () => Reflect.get(process, 'resourceUsage')(),
      () => new PerformanceObserver(() => {}).observe({ type: 'gc' }),
    ];
    return Promise.all(attempts.map((attempt) => Promise.try(attempt).catch((error) => error.message)));
  });
  const names = ['fs.watch', 'fs.watchFile', 'fs.unwatchFile', 'fs.statfsSync', 'fs/promises.watch'];
  names.push('process.resourceUsage', "Observing 'gc' entries");
  assert.deepEqual(
    data,
    names.map((name) => `${name} is not provided in the isolate.`),
  );
});

test("a file's owner cannot be changed, nor can the times of the skill's own files", async () => {
  const { data } = await exec(() => {
    const fs = require('node:fs/promises');
    const attempts = [fs.chown('.', 0, 0), fs.lutimes(__filename, 1, 1), fs.cp(__filename, '/skill/copy')];
    return Promise.all(attempts.map((attempt) => attempt.catch((error) => error.code)));
  });
  assert.deepEqual(data, ['EPERM', 'EROFS', 'EROFS']);
});

test("a copy of the skill's own folder can be changed", async () => {
  const skill = () => {
    const fs = require('node:fs');
    fs.cpSync('/skill/template', 'out', { recursive: true });
    return ['out', 'out/a'].map((path) => fs.statSync(path).mode & 0o777);
  };
  assert.deepEqual((await exec(skill, { 'template/a': '' })).data, [0o755, 0o644]);
});

test("a glob sees only the call's own files", async () => {
  const { data } = await exec(() => require('node:fs').globSync(['/**', '../../../etc/*']).sort());
  const withoutPluginLinks = data.filter((path) => !path.startsWith('/run/sandbox/plugin'));
  const expected = '/ /home /home/skill /run /run/sandbox /scratch /skill /skill/skill.cjs /tmp';
  assert.deepEqual(withoutPluginLinks, expected.split(' '));
});

test('printing and file access do not load the stream library', async () => {
  const { data } = await exec(async () => {
    const fs = await import('node:fs');
    await (await fs.promises.open('a', 'w')).close();
    require('node:readline').clearLine(process.stdout, 0);
    // stdout becomes a Writable when the stream library loads.
    const before = process.stdout.constructor.name;
    require('node:stream');
    return [before, process.stdout.constructor.name];
  });
  assert.deepEqual(data, ['Output', 'Writable']);
});

test('stdout is still writable after a pipeline has ended it', async () => {
  const { logs } = await exec(async () => {
    const { Readable, promises } = require('node:stream');
    await promises.pipeline(Readable.from(['one ']), process.stdout);
    await promises.pipeline(['two '], process.stdout);
    console.log('three');
  });
  assert.equal(logs.stdout, 'one two three\n');
});

test('a warning goes to stderr until its listeners are removed', async () => {
  const { logs } = await exec(async () => {
    process.emitWarning('heard', { code: 'W1', detail: 'More.' });
    await new Promise(setImmediate);
    process.removeAllListeners('warning').emitWarning('silenced');
    await new Promise(setImmediate);
  });
  assert.equal(logs.stderr, '(node:1) [W1] Warning: heard\nMore.\n');
});

test("the reported system memory is the call's limit", async () => {
  const { data } = await exec(() => require('node:os').totalmem() / 2 ** 20);
  assert.ok(data > 8 && data < 512, `${data} MB`);
});

test("path.win32 does not reveal the worker's directory", () => {
  const { windowsPath } = systemServices();
  const answer = (method, cwd, ...paths) => windowsPath({ method, cwd, paths }).value;
  assert.equal(answer('resolve', '', 'a'), '\\a');
  assert.equal(answer('resolve', 'x', 'C:a'), 'C:\\x\\a');
  assert.equal(answer('toNamespacedPath', '/x', 'C:a'), '\\\\?\\C:\\x\\a');
  assert.equal(answer('relative', '/x', '\\', 'a'), 'x\\a');
  for (const method of ['constructor', 'matchesGlob', 5]) assert.throws(() => answer(method, '/', 'a'), TypeError);
});
