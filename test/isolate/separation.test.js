/** Tests that calls are separated from each other, and workers from the host. */
import assert from 'node:assert/strict';
import { mkdirSync, readdirSync, readlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { policyFile } from '../support/policy.js';
import { descendants, isRunning, procFile, workersOf } from '../support/processes.js';
import { cli, folder, openSandbox, script, startCli, until } from '../support/sandbox.js';

const ECHO = script('export default (input) => input');
const WAIT = script('require("fs").writeFileSync("a", Buffer.alloc(1e6)); for (;;);');

test('no variable, prototype change or file survives from one call to the next', async () => {
  await using sandbox = await openSandbox({ workers: 1 });
  const skill = script(`import fs from 'node:fs'; import path from 'node:path';
    let calls = 0;
    export default () => {
      const places = ['/scratch', '/tmp', process.env.HOME];
      const found = [calls++, globalThis.mark, {}.mark, path.mark, process.env.MARK, ...places.flatMap((place) => fs.readdirSync(place))];
      globalThis.mark = path.mark = process.env.MARK = 'left';
      for (const place of places) fs.writeFileSync(place + '/mark', 'left');
      const result = JSON.stringify(found);
      Object.prototype.mark = 'left';
      return result;
    }`);
  for (let call = 0; call < 3; call++) assert.equal((await sandbox.exec(skill)).data, '[0,null,null,null,null]');
});

test('a timer that is still pending when its call ends does not affect the next call', async () => {
  await using sandbox = await openSandbox({ workers: 1 });
  const skill = script(`export default async (isFirst) => {
    if (isFirst) setTimeout(() => { console.log('late'); Promise.reject(new Error('late')); }, 20);
    else await new Promise((resolve) => setTimeout(resolve, 100));
    return 'done';
  }`);
  for (const input of [true, false]) {
    const { data, meta } = await sandbox.exec(skill, { input });
    assert.deepEqual([data, meta.logs], ['done', { stdout: '', stderr: '' }]);
  }
});

test('a worker is jailed: no network, no host file, no environment and no capability', async () => {
  await using sandbox = await openSandbox({ policy: { isolate: { jail: 'required' } } });
  assert.equal((await sandbox.exec(ECHO, { input: 1 })).data, 1);
  const [pid] = workersOf();
  for (const space of ['net', 'mnt', 'pid', 'user', 'ipc'])
    assert.notEqual(readlinkSync(`/proc/${pid}/ns/${space}`), readlinkSync(`/proc/self/ns/${space}`));
  assert.match(procFile(pid, 'status'), /CapEff:\s+0+\n.*NoNewPrivs:\s+1/s);
  assert.deepEqual(
    procFile(pid, 'environ')
      .split('\0')
      .map((pair) => pair.split('=')[0])
      .filter(Boolean)
      .sort(),
    ['LD_LIBRARY_PATH', 'PWD'],
  );

  const files = readdirSync(`/proc/${pid}/root`, { recursive: true, withFileTypes: true }).filter(
    (entry) => !entry.isDirectory(),
  );
  const paths = files.map(({ parentPath, name }) => join(parentPath, name).slice(`/proc/${pid}/root`.length));
  assert.deepEqual(
    paths.filter((path) => !/^\/(worker|jail|koffi)\/|\.so(\.|$)/.test(path)).sort(),
    ['/addon.node', process.execPath].sort(),
  );
  assert.throws(() => writeFileSync(`/proc/${pid}/root/new`, ''), { code: 'EROFS' });
});

test('an unjailed worker has an empty environment too', async () => {
  await using sandbox = await openSandbox({ policy: { isolate: { jail: 'off' } } });
  assert.equal((await sandbox.exec(ECHO, { input: 1 })).data, 1);
  assert.equal(procFile(workersOf()[0], 'environ'), '');
});

for (const [jail, path] of [
  ['required', {}],
  ['auto', { PATH: folder() }],
  ['off', {}],
]) {
  test(`with "jail: ${jail}", a worker dies with its killed host, and the next start removes its temporary directory`, async () => {
    const env = { TMPDIR: folder(), ...path };
    const { child, done } = startCli(['exec', WAIT, '--policy', policyFile(`isolate: {jail: "${jail}"}`)], { env });
    const [name] = await until(() => readdirSync(env.TMPDIR).length > 0 && readdirSync(env.TMPDIR));
    const started = descendants(child.pid);

    await cli(['exec', ECHO], { env });
    assert.deepEqual(readdirSync(env.TMPDIR), [name], "a living host's folder is left alone");
    child.kill('SIGKILL');
    await done;
    await until(() => !started.some(isRunning));
    mkdirSync(join(env.TMPDIR, 'skill-sandbox-notes'));
    await cli(['exec', ECHO], { env });
    assert.deepEqual(readdirSync(env.TMPDIR), ['skill-sandbox-notes']);
  });
}
