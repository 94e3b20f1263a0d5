/** Tests that workers forked from a zygote are as separate from each other as workers that were started one by one. */
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, readlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { test as anyTest } from 'node:test';
import { Worker } from 'node:worker_threads';
import { findBubblewrap } from '../../src/backends/bubblewrap.ts';
import { requireConfined } from '../../src/backends/isolate/jail.ts';
import { WORKERS_BEFORE_ZYGOTE, WorkerFactory } from '../../src/backends/isolate/worker-factory.ts';
import { IS_FORKABLE_NODE } from '../../src/backends/isolate/zygote.ts';
import { descendants, isRunning, procFile } from '../support/processes.js';
import { folder, openSandbox, ROOT, script, until } from '../support/sandbox.js';

const test = IS_FORKABLE_NODE ? anyTest : anyTest.skip;
const PATHS = { bubblewrap: process.env.PATH, seccomp: folder() };

function usePath(t, PATH) {
  const before = { ...process.env };
  Object.assign(process.env, { PATH, XDG_CACHE_HOME: folder() });
  t.after(() => {
    delete process.env.XDG_CACHE_HOME;
    Object.assign(process.env, before);
  });
}

/** Returns a function that starts a worker. A host's first workers are never forked, so those are already started. */
async function openFactory(t, PATH = process.env.PATH) {
  usePath(t, PATH);
  const factory = new WorkerFactory({ isLongLived: true });
  t.after(() => factory.close());
  await Promise.all(Array.from({ length: WORKERS_BEFORE_ZYGOTE }, () => factory.start('auto')));
  const start = async () => {
    const worker = await factory.start('auto');
    const { jail, pid, zygote } = worker.spawned;
    return { worker, jail, pid: await pid, zygotePid: await zygote?.pid };
  };
  return Object.assign(start, { factory });
}

const listDescriptors = (pid) => readdirSync(`/proc/${pid}/fd`).map((name) => readlinkSync(`/proc/${pid}/fd/${name}`));
const readEventfdIds = (pid) =>
  readdirSync(`/proc/${pid}/fdinfo`).flatMap((name) => procFile(pid, `fdinfo/${name}`).match(/^eventfd-id.*/m) ?? []);

for (const [jail, PATH] of Object.entries(PATHS)) {
  test(`under ${jail}, a forked worker shares no descriptor, writable memory or session with another process`, async (t) => {
    const start = await openFactory(t, PATH);
    const [first, second] = [await start(), await start()];
    assert.deepEqual([first.jail, first.zygotePid], [jail, second.zygotePid]);
    const pids = [first.pid, second.pid, first.zygotePid];
    const open = pids.flatMap((pid) => [...new Set(listDescriptors(pid)), ...readEventfdIds(pid)]);
    const identifiable = open.filter((name) => !/^(\/dev\/null|anon_inode:\[event(fd|poll)\])$/.test(name));
    assert.deepEqual(identifiable, [...new Set(identifiable)]);
    assert.equal(listDescriptors(first.pid).filter((name) => name.includes('eventpoll')).length, 1);
    assert.doesNotMatch(procFile(first.pid, 'maps'), / rw.s /);
    assert.equal(Number(procFile(first.pid, 'stat').split(') ')[1].split(' ')[3]), first.pid);
    assert.match(procFile(first.pid, 'status'), /CapPrm:\s+0+\nCapEff:\s+0+\n.*NoNewPrivs:\s+1/s);
  });

  test(`under ${jail}, forked workers do not repeat each other's random numbers`, async (t) => {
    usePath(t, PATH);
    await using sandbox = await openSandbox();
    const values = [];
    for (let index = 0; index < WORKERS_BEFORE_ZYGOTE + 3; index++) {
      const skill = script(`import crypto from 'node:crypto'; // ${index}
        export default () => [Math.random(), crypto.randomUUID(), crypto.randomBytes(16).toString('hex'),
          crypto.generateKeyPairSync('ed25519').privateKey.export({ format: 'jwk' }).d]`);
      values.push(...(await sandbox.exec(skill)).data);
    }
    assert.equal(new Set(values).size, values.length);
  });

  test(`under ${jail}, a zygote and its workers die with their killed host`, async () => {
    const first = Array.from({ length: WORKERS_BEFORE_ZYGOTE }, (_, index) => script(`export default () => ${index}`));
    const skills = [...first, script('console.log("busy"); for (;;);')];
    const program = `const { createSandbox } = await import(${JSON.stringify(join(ROOT, 'dist/index.js'))});
      const sandbox = await createSandbox({ onEvent: ({ type }) => type === 'log' && console.log('running') });
      for (const skill of process.argv.slice(1)) await sandbox.exec(skill);`;
    const env = { ...process.env, PATH, XDG_CACHE_HOME: folder() };
    const host = spawn(process.execPath, ['--input-type=module', '-e', program, ...skills], { env });
    await once(host.stdout, 'data');
    const started = descendants(host.pid);
    assert.ok(started.filter((pid) => procFile(pid, 'cmdline').includes('zygote.js')).length >= 2);
    host.kill('SIGKILL');
    await until(() => !started.some(isRunning));
  });
}

test('under bubblewrap, each forked worker has its own namespaces', async (t) => {
  const start = await openFactory(t);
  const [first, second] = [await start(), await start()];
  for (const kind of ['user', 'pid', 'net', 'ipc', 'uts']) {
    const ids = [first.pid, second.pid, first.zygotePid, 'self'].map((pid) => readlinkSync(`/proc/${pid}/ns/${kind}`));
    assert.equal(new Set(ids).size, 4, kind);
  }
  assert.throws(() => writeFileSync(`/proc/${first.pid}/root/new`, ''), { code: 'EROFS' });
});

test('where a worker cannot have its own namespaces by forking, it is started in a bubblewrap of its own', async (t) => {
  const dir = folder();
  writeFileSync(join(dir, 'bwrap'), `#!/bin/sh\nexec ${findBubblewrap()} --disable-userns "$@"`, { mode: 0o755 });
  const start = await openFactory(t, dir);
  for (const { jail, zygotePid } of [await start(), await start()])
    assert.deepEqual([jail, zygotePid], ['bubblewrap', undefined]);
});

test('where forking fails, a host that only needs spare workers tries one zygote', async (t) => {
  const dir = folder();
  const log = join(dir, 'log');
  const wrapper = `#!/bin/sh\necho "$@" >> ${log}\nexec ${findBubblewrap()} --disable-userns "$@"`;
  writeFileSync(join(dir, 'bwrap'), wrapper, { mode: 0o755 });
  const { factory } = await openFactory(t, dir);
  const count = (name) => readFileSync(log, 'utf8').split(`/jail/${name}`).length - 1;
  await until(() => {
    factory.warm('auto');
    return count('main.js') > WORKERS_BEFORE_ZYGOTE || count('zygote.js') > 1;
  });
  assert.equal(count('zygote.js'), 1);
});

test('buffers that a skill has discarded do not push a forked worker over the memory limit', async () => {
  await using sandbox = await openSandbox();
  for (let n = 0; n < WORKERS_BEFORE_ZYGOTE; n++) await sandbox.exec(script(`export default () => ${n}`));
  const skill = script(`export default () => {
    const kept = new Uint8Array(150e6).fill(1);
    for (let count = 0; count < 80; count++) new Uint8Array(4e6).fill(1);
    return kept.length;
  }`);
  const { data, error } = await sandbox.exec(skill);
  assert.deepEqual([data, error], [150e6, null]);
});

test('the pages that a forked worker shares with its zygote do not count against the budget', async (t) => {
  const { worker, pid } = await (await openFactory(t))();
  const anonymousBytes = 1024 * Number(/RssAnon:\s+(\d+)/.exec(procFile(pid, 'status'))[1]);
  assert.ok(worker.estimateBytes() < anonymousBytes / 2);
});

test('closing during a fork starts no other worker in its place', async (t) => {
  const start = await openFactory(t);
  await Promise.all([assert.rejects(start(), /has been closed/), start.factory.close()]);
});

test('a host in a worker thread forks without a warning', async () => {
  const skills = Array.from({ length: WORKERS_BEFORE_ZYGOTE + 2 }, (_, n) => script(`export default () => ${n}`));
  const program = script(`import { createSandbox } from ${JSON.stringify(join(ROOT, 'dist/index.js'))};
    await using sandbox = await createSandbox({ state: ${JSON.stringify(folder())} });
    for (const skill of process.argv.slice(2)) process.stdout.write(String((await sandbox.exec(skill)).data));`);
  const thread = new Worker(program, { argv: skills, execArgv: [], stdout: true, stderr: true });
  assert.deepEqual(await Promise.all([thread.stdout, thread.stderr].map(text)), ['012345', '']);
});

// A copy has no thread but the one that forked, and isolated-vm would go on handing work to its missing ones.
test("a zygote has no thread of isolated-vm's, and its own filter does not pass for a jail", async (t) => {
  const { zygotePid } = await (await openFactory(t))();
  const names = readdirSync(`/proc/${zygotePid}/task`).map((id) => procFile(zygotePid, `task/${id}/comm`));
  assert.equal(names.filter((name) => name === names[0]).length, 1, names.join());
  assert.throws(() => requireConfined({ jail: 'bubblewrap' }, zygotePid, zygotePid), /not under a seccomp filter/);
});

test("after a worker's crash, new workers come from a new zygote, and the old one ends with its last worker", async (t) => {
  const start = await openFactory(t);
  const [stopped, crashed, survivor] = [await start(), await start(), await start()];
  stopped.worker.kill();
  await stopped.worker.exited;
  const next = await start();
  next.worker.kill();
  assert.equal(next.zygotePid, survivor.zygotePid);

  // The spare has the old layout too.
  start.factory.warm('auto');
  process.kill(crashed.pid, 'SIGKILL');
  await crashed.worker.exited;
  const { zygotePid } = await start();
  assert.ok(zygotePid && zygotePid !== survivor.zygotePid);
  assert.ok(survivor.worker.resetBaseline());
  survivor.worker.kill();
  await until(() => !isRunning(survivor.zygotePid));
});

test('a zygote that was killed is replaced', async (t) => {
  const start = await openFactory(t);
  const first = await start();
  process.kill(first.zygotePid, 'SIGKILL');
  assert.ok((await start()).worker.isUsable);
  await first.worker.exited;
  const { zygotePid } = await start();
  assert.ok(zygotePid && zygotePid !== first.zygotePid);
});
