/** Tests the persistent directories: a skill's HOME, and the working directory that the calls of a task share. */
import assert from 'node:assert/strict';
import { hash } from 'node:crypto';
import { globSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, test as isolateTest } from 'node:test';
import { toHostEntry } from '../../src/catalog/host-functions.ts';
import { lockDir } from '../../src/dir-lock.ts';
import { Runtime } from '../../src/runtime/runtime.ts';
import { nativeTest, processTest, TEST_BY_BACKEND } from '../support/engine.js';
import { policyFile } from '../support/policy.js';
import { cli, folder, script, skillWith } from '../support/sandbox.js';
import { serve } from '../support/server.js';

/** A skill that runs its input's `code`, with paths relative to `root`, and returns what `root` held before. */
const CODE = `
  const fs = require('fs');
  module.exports = async ({ root, code = '' }) => {
    const at = (path) => root + '/' + path;
    const show = (path, stats = fs.lstatSync(path)) =>
      stats.isSymbolicLink() ? '@' : stats.isDirectory() ? '/' : fs.readFileSync(path, 'utf8').slice(0, 20) + (stats.mode & 0o100 ? '*' : '');
    const found = Object.fromEntries(fs.readdirSync(root, { recursive: true }).map((path) => [path, show(at(path))]));
    const put = (path, text = 'x') => {
      fs.mkdirSync(at(path).replace(/[^/]*$/, ''), { recursive: true });
      if (!path.endsWith('/')) fs.writeFileSync(at(path), text);
    };
    const rm = (path) => fs.rmSync(at(path), { recursive: true });
    await eval('(async () => {' + code + '})()');
    return found;
  };`;
const SKILL = skillWith({ name: 'notes' }, CODE);
const NO_TASK_LIMITS = { steps: 1000, repeats: 1000, failures: 1000 };
const HOME = { root: '/home/skill', policy: { home: 'kept' }, glob: 'homes/*/*', clear: 'sandbox remove notes --home' };
const TASK = {
  root: '/scratch',
  policy: { tasks: { ...NO_TASK_LIMITS, workdir: 'shared' } },
  options: { taskId: 'job 1' },
  glob: 'tasks/*',
  clear: "sandbox tasks reset 'job 1'",
};

const sha256 = (text) => hash('sha256', text);
const contentsIn = (path) => readdirSync(path).filter((name) => !['index.json', 'lock'].includes(name));

function open(t, backend, kind, { policy, state = folder(), ...setup } = {}) {
  const runtime = new Runtime({ policy: { ...kind.policy, ...policy }, state, ...setup }, { isLongLived: false });
  t.after(() => runtime.close());
  const run = (code, { skill = SKILL, internal, ...options } = {}) =>
    runtime.exec(skill, { backend, input: { root: kind.root, code }, ...kind.options, ...options }, internal);
  const look = async (options) => {
    const { data, error } = await run('', options);
    assert.equal(error, null);
    return data;
  };
  /** Starts a call and waits until it has run `code`. Returns a function that lets the call finish. */
  const begin = async (code, options) => {
    const { promise: asked, resolve } = Promise.withResolvers();
    const { host, url } = await serve((_request, response) => resolve(response));
    const envelope = run(`${code}; await fetch('${url}')`, { allowHosts: [host], ...options });
    const response = await Promise.race([asked, envelope.then(({ error }) => assert.fail(error.message))]);
    return Object.assign(() => response.end() && envelope, { envelope });
  };
  return { runtime, state, run, look, begin, onHost: () => join(state, globSync(kind.glob, { cwd: state })[0]) };
}

function testEitherDir(test, backend, kind) {
  test('dot-files, empty folders, execute bits, deletions and changes of file type all persist', async (t) => {
    const { run, look } = open(t, backend, kind);
    const { meta } = await run(`
      for (const path of ['.config/a', 'empty/', 'was/full/a', 'old/', 'run', 'stop', 'gone', 'file', 'dir/a', 'edit']) put(path);
      put('none', ''); put('__proto__/é \\n'); fs.chmodSync(at('stop'), 0o755)`);
    assert.deepEqual(meta.warnings, []);
    const second = await run(`
      fs.chmodSync(at('run'), 0o755); fs.chmodSync(at('stop'), 0o644); fs.renameSync(at('.config/a'), at('.config/b'));
      for (const path of ['gone', 'old', 'file', 'dir', 'was/full/a']) rm(path);
      put('file/a'); put('dir'); put('edit', 'y')`);
    assert.deepEqual([second.error, second.data.stop, second.meta.warnings], [null, 'x*', []]);
    const folders = ['.config', 'empty', 'was', 'was/full', 'file', '__proto__'].map((path) => [path, '/']);
    const files = { '.config/b': 'x', run: 'x*', stop: 'x', 'file/a': 'x', dir: 'x', edit: 'y', none: '' };
    assert.deepEqual(await look(), { ...Object.fromEntries(folders), ...files, '__proto__/é \n': 'x' });
  });

  test('no file name or mode that a skill chose reaches the host, and old contents are deleted', async (t) => {
    const { run, onHost, state } = open(t, backend, kind);
    await run("put('a/chosen', 'old'); put('same', 'new')");
    await run("put('a/chosen', 'new'); fs.chmodSync(at('a/chosen'), 0o777)");
    assert.deepEqual(contentsIn(onHost()), [sha256('new')]);
    for (const name of ['index.json', sha256('new')]) assert.equal(statSync(join(onHost(), name)).mode & 0o777, 0o600);
    for (let path = onHost(); path !== state; path = dirname(path)) assert.equal(statSync(path).mode & 0o777, 0o700);
  });

  test('concurrent calls are merged file by file, and the later one wins a conflict', async (t) => {
    const { state, run, look, begin } = open(t, backend, kind);
    await run("for (const path of ['a', 'b', 'both', 'dir/old', 'turns']) put(path)");
    const end = await begin(
      "put('a', 'late'); put('both', 'late'); rm('dir'); put('clash/in'); put('flat'); rm('turns')",
    );
    const early =
      "rm('b'); put('both', 'early'); put('dir/new'); put('clash'); put('flat/in'); rm('turns'); put('turns/')";
    await open(t, backend, kind, { state }).run(early);
    assert.deepEqual((await end()).meta.warnings, []);
    const folders = { dir: '/', clash: '/', turns: '/' };
    assert.deepEqual(await look(), { ...folders, a: 'late', both: 'late', 'dir/new': 'x', 'clash/in': 'x', flat: 'x' });
  });

  test('persistent files count against the limits, and the error says how to clear them', async (t) => {
    const { run, look, onHost } = open(t, backend, kind, { policy: { limits: { disk: '64kB' } } });
    await run("put('a', 'x'.repeat(40000)); put('b')");
    const refused = [await run('', { limits: { disk: '32kB' } }), await run('', { limits: { files: 1 } })];
    for (const { meta } of refused) assert.equal(meta.attempts, 0);
    for (const { error } of [...refused, await run("put('first'); put('c', 'x'.repeat(40000))")]) {
      assert.equal(error.code, 'DISK_LIMIT');
      assert.ok(error.hint.includes(`\`${kind.clear}\``), error.hint);
    }
    assert.deepEqual(Object.keys(await look()).sort(), ['a', 'b']);
    rmSync(onHost(), { recursive: true });
    assert.deepEqual(await look({ limits: { disk: '32kB' } }), {});
  });

  test('the changes of a stopped run are dropped, and those of a run that only fails are saved', async (t) => {
    const { run, look, begin } = open(t, backend, kind);
    await run("put('failed'); throw new Error('no')");
    const controller = new AbortController();
    const { envelope } = await begin("put('canceled')", { signal: controller.signal });
    controller.abort();
    const stopped = [
      await envelope,
      await run("put('late'); rm('failed'); for (;;);", { limits: { timeout: '1s' } }),
      await run("put('unsent'); found.self = found"),
    ];
    assert.deepEqual(
      stopped.map(({ error }) => error.code),
      ['CANCELED', 'TIMEOUT', 'INVALID_OUTPUT'],
    );
    for (const { meta } of stopped) assert.match(meta.warnings[0], /none of this run's changes/);
    assert.deepEqual(await look(), { failed: 'x' });
  });
}

/** The host alone decides these, so one backend is enough. */
function testStorage(test, backend, kind) {
  test('only the last run of a retried call is saved', async (t) => {
    const policy = { idempotent: true, retry: { attempts: 3, delay: '1ms' } };
    const { run, look } = open(t, backend, kind, { policy });
    const { meta } = await run("fs.appendFileSync(at('runs'), 'x'); throw new Error('no')");
    assert.deepEqual([meta.attempts, await look()], [3, { runs: 'x' }]);
  });

  test('an example, a probe and a review neither see nor change the files', async (t) => {
    const { run, look } = open(t, backend, kind);
    await run("put('real')");
    for (const internal of [{ purpose: 'example' }, { purpose: 'probe' }, { direct: true }])
      assert.deepEqual((await run("put('trial')", { internal })).data, {});
    assert.deepEqual(await look(), { real: 'x' });
  });

  test('another caller does not see the files', async (t) => {
    const { run, look } = open(t, backend, kind);
    await run("put('a')", { caller: 'ann' });
    assert.deepEqual([await look({ caller: 'bob' }), await look({ caller: 'ann' })], [{}, { a: 'x' }]);
  });

  test('concurrent calls cannot together exceed a limit', async (t) => {
    const cases = [
      [{ disk: '64kB' }, "put('NAME', 'x'.repeat(40000))", /limits\.disk/],
      [{ files: 3 }, "put('NAME/a')", /limits\.files/],
      // A container could not load these files, because each takes a whole page of memory.
      [{ disk: '12kB' }, "put('NAME/a'); put('NAME/b')", /limits\.disk/],
    ];
    for (const [limits, code, warning] of cases) {
      const { run, look, begin } = open(t, backend, kind, { policy: { limits } });
      const end = await begin(code.replaceAll('NAME', 'late'));
      await run(code.replaceAll('NAME', 'early'));
      const { error, meta } = await end();
      assert.equal(error, null);
      assert.match(meta.warnings[0], warning);
      const found = await look();
      assert.deepEqual(['early' in found, 'late' in found], [true, false]);
    }
  });

  test('a call is rejected before it runs if its directory cannot be read', async (t) => {
    const { run, onHost } = open(t, backend, kind);
    await run("put('a')");
    const [index, content] = ['index.json', sha256('x')].map((name) => join(onHost(), name));
    const intact = readFileSync(index, 'utf8');
    const refusal = async () => {
      const { error, meta } = await run('');
      assert.deepEqual([error?.code, meta.attempts], ['STORE_UNAVAILABLE', 0]);
      return `${error.message} ${error.hint}`;
    };
    for (const text of ['{', intact.replace('"a"', '"../tmp/a"'), intact.replace(sha256('x'), '../../state.db')]) {
      writeFileSync(index, text);
      assert.match(await refusal(), new RegExp(`index is damaged.*${kind.clear}`));
    }
    writeFileSync(index, '{"format": 3}');
    assert.match(await refusal(), /later release/);
    writeFileSync(index, intact);
    writeFileSync(content, 'y');
    assert.match(await refusal(), /missing or damaged/);
    rmSync(content);
    assert.match(await refusal(), /missing or damaged/);
    const path = onHost();
    rmSync(path, { recursive: true });
    writeFileSync(path, '');
    assert.match(await refusal(), /cannot be used/);
  });

  test('a failure to save is a warning, and leaves the old state', async (t) => {
    const { run, look, begin, onHost } = open(t, backend, kind);
    await run("put('a')");
    const end = await begin("put('a', 'y')");
    mkdirSync(join(onHost(), 'draft'));
    const { error, meta } = await end();
    assert.equal(error, null);
    assert.match(meta.warnings[0], /could not be stored/);
    assert.deepEqual(await look(), { a: 'x' });
  });

  test('loading and saving wait for the lock, and can be canceled meanwhile', async (t) => {
    const controller = new AbortController();
    const { run, look, begin, onHost } = open(t, backend, kind);
    await run("put('a')");
    const [end, endCanceled] = [await begin("put('b')"), await begin("put('c')", { signal: controller.signal })];
    const [index, held] = [join(onHost(), 'index.json'), await lockDir(onHost(), controller.signal)];
    const [saving, ...canceled] = [end(), endCanceled(), run("put('d')", { signal: controller.signal })];
    // Other directories are not blocked meanwhile.
    for (const _ of [1, 2]) await look({ caller: 'another' });
    assert.equal(JSON.parse(readFileSync(index)).entries.length, 1);
    controller.abort();
    const [unsaved, unstarted] = await Promise.all(canceled);
    assert.match(unsaved.meta.warnings[0], /none of this run's changes/);
    assert.deepEqual([unstarted.error.code, unstarted.meta.attempts], ['CANCELED', 0]);
    held[Symbol.dispose]();
    await saving;
    assert.deepEqual(await look(), { a: 'x', b: 'x' });
  });
}

function testHome(test, backend) {
  test('a new version shares the HOME, and a skill of the same name from another folder does not', async (t) => {
    const { run, look } = open(t, backend, HOME);
    const skill = skillWith({ name: 'notes' }, CODE);
    const { meta } = await run("put('a'); fs.writeFileSync('/tmp/b', '')", { skill });
    writeFileSync(join(skill, 'index.js'), `${CODE} // 2`);
    assert.deepEqual([meta.files, await look(), await look({ skill })], [[], {}, { a: 'x' }]);
    for (const root of ['/scratch', '/tmp']) assert.deepEqual(await look({ skill, input: { root } }), {});
  });
}

function testHomeStorage(test, backend) {
  const command = (state, code, env) => {
    const input = JSON.stringify({ root: HOME.root, code });
    const args = ['exec', SKILL, '--policy', policyFile('home: kept'), '--backend', backend, '--input', input];
    return cli(args, { env: { SANDBOX_STATE: state, ...env } });
  };

  test('processes that share a HOME lose none of their files', async (t) => {
    const { state, look } = open(t, backend, HOME);
    const names = ['a', 'b', 'c', 'd'];
    const fill = (name) => `for (let n = 0; n < 50; n++) put('${name}' + n, '${name}' + n)`;
    for (const { json } of await Promise.all(names.map((name) => command(state, fill(name)))))
      assert.deepEqual([json.error, json.meta.warnings], [null, []]);
    const found = await look();
    assert.deepEqual([Object.keys(found).length, Object.values(found)], [200, Object.keys(found)]);
  });

  test('a process that is killed while it saves leaves the old state or the new, and no lock', async (t) => {
    const { state, run, look, onHost } = open(t, backend, HOME);
    const killed = async (text, lastAct) => {
      const hook = `const fs = require('fs/promises'), { rename } = fs;
        fs.rename = async (from, to) => {
          if (!to.endsWith('index.json')) return rename(from, to);
          ${lastAct};
          process.kill(process.pid, 'SIGKILL');
        };`;
      const env = { NODE_OPTIONS: `--require ${script(hook, 'hook.cjs')}` };
      assert.equal((await command(state, `put('a', '${text}'); rm('b')`, env)).stdout, '');
    };
    await run("put('a'); put('b')");
    for (const text of ['1', '2']) await killed(text, '');
    assert.deepEqual(await look(), { a: 'x', b: 'x' });
    assert.deepEqual(contentsIn(onHost()).sort(), [sha256('x'), sha256('2'), 'draft'].sort());
    await killed('3', 'await rename(from, to)');
    assert.deepEqual((await run("put('a', '4')")).data, { a: '3' });
    assert.deepEqual(contentsIn(onHost()), [sha256('4')]);
  });

  test('a state that is only in memory refuses the call', async () => {
    const { json } = await command('', '', { XDG_STATE_HOME: join(script(''), 'below-a-file') });
    assert.deepEqual([json.error.code, json.meta.attempts], ['STORE_UNAVAILABLE', 0]);
    assert.match(json.error.message, /nowhere to keep/);
  });
}

function testTaskDir(test, backend) {
  test("a task's other skills see its files, and another task, or a call with none, does not", async (t) => {
    const { run, look } = open(t, backend, TASK);
    await run("put('a'); fs.writeFileSync('/home/skill/b', '')");
    await run("put('c')", { taskId: undefined });
    assert.deepEqual(await look({ skill: skillWith({ name: 'other' }, CODE) }), { a: 'x' });
    for (const options of [{ taskId: 'job 2' }, { taskId: undefined }, { input: { root: HOME.root } }])
      assert.deepEqual(await look(options), {});
  });

  test("the caller's files replace kept ones of any kind, and are kept", async (t) => {
    const { run, look } = open(t, backend, TASK);
    await run("for (const path of ['file', 'was-folder/in/a', 'was-file', 'both/old']) put(path)");
    const given = folder({ file: 'new', 'was-folder': 'new', 'was-file/a': 'new', 'both/a': 'new' });
    const { data, meta } = await run('', { files: readdirSync(given).map((name) => join(given, name)) });
    const files = { file: 'new', 'was-folder': 'new', 'was-file/a': 'new', 'both/a': 'new', 'both/old': 'x' };
    assert.deepEqual(data, { ...files, 'was-file': '/', both: '/' });
    assert.deepEqual([meta.files, meta.warnings, await look()], [[], [], data]);
  });

  test('only what this call changed is listed and saved, and a removal is no warning', async (t) => {
    const { run } = open(t, backend, TASK);
    await run("for (const path of ['same', 'rewritten', 'changed', 'gone', 'empty/']) put(path)");
    const outDir = folder();
    const { meta } = await run("put('rewritten'); put('changed', 'y'); put('new'); rm('gone')", { outDir });
    assert.deepEqual([meta.files.map(({ path }) => path), meta.warnings], [['changed', 'new'], []]);
    assert.deepEqual(readdirSync(outDir).sort(), ['changed', 'new']);
  });

  test('a persistent file can neither overwrite the host file that it came from nor be saved as a dot-file', async (t) => {
    const { run } = open(t, backend, TASK);
    const outDir = folder({ mine: 'original' });
    await run("put('.profile')", { files: [join(outDir, 'mine')] });
    const { meta } = await run("put('mine', 'y'); put('.profile', 'y')", { outDir });
    assert.deepEqual([readdirSync(outDir), readFileSync(join(outDir, 'mine'), 'utf8')], [['mine'], 'original']);
    assert.match(meta.changes.reasons.join(), /were not passed to the call: "mine".*protected paths.*"\.profile"/);
  });
}

function testTaskApproval(test, backend) {
  test('an approval shows the persistent files, and no longer applies once they have changed', async (t) => {
    const skill = skillWith({ name: 'sender', tier: 'write' }, CODE);
    const { state, run } = open(t, backend, TASK);
    const asked = [];
    await run("put('letter', 'kind')");
    await open(t, backend, TASK, { state, onApproval: ({ files }) => asked.push(files) > 0 }).look({ skill });
    assert.deepEqual(asked, [[{ path: 'letter', bytes: 4, sha256: sha256('kind') }]]);

    const { approvalId: approval } = (await run('', { skill })).error.details;
    assert.equal((await run('', { skill, approval })).error.code, 'APPROVAL_REQUIRED');
    await run("put('letter', 'rude')");
    assert.match((await run('', { skill, approval })).error.message, /is for another call/);
  });
}

// A container gets these directories from the same agent, and the last test covers it.
for (const [backend, test] of Object.entries({ isolate: TEST_BY_BACKEND.isolate, native: nativeTest })) {
  describe(`${backend}: a kept HOME`, () => {
    testEitherDir(test, backend, HOME);
    if (backend !== 'isolate') return;
    testHome(test, backend);
    testStorage(test, backend, HOME);
    testHomeStorage(test, backend);
  });
  describe(`${backend}: a task's working directory`, () => {
    testEitherDir(test, backend, TASK);
    testTaskDir(test, backend);
    if (backend !== 'isolate') return;
    testStorage(test, backend, TASK);
    testTaskApproval(test, backend);
  });
}

const BOTH = { ...TASK, policy: { ...HOME.policy, ...TASK.policy } };

processTest('both directories can move between backends, with their links', async (backend, t) => {
  const { run } = open(t, backend, BOTH);
  await run("put('a'); put('b'); put('../home/skill/a', 'y'); put('../home/skill/b')", { backend: 'isolate' });
  const command = 'for top in . ~; do cat $top/a > $top/c; ln -sf a $top/b; ln -s /dev/null $top/d; done; echo';
  assert.deepEqual((await run('', { command })).meta.warnings, []);
  const reading =
    "put('seen', ['.', '/home/skill'].map((top) => fs.readlinkSync(top + '/d') + fs.readFileSync(top + '/b')).join())";
  await run(`${reading}; fs.rmSync('b'); fs.rmSync('d')`, { backend: 'isolate' });
  assert.equal((await run('', { command: 'cat seen; ls; readlink ~/b' })).data, '/dev/nullx,/dev/nullya\nc\nseen\na\n');
});

isolateTest('a path that is too long to load again is not saved', async (t) => {
  const { run, look } = open(t, 'isolate', HOME);
  const deep = `${'d'.repeat(250)}/`.repeat(4);
  const { error } = await run(`put('a/${'f'.repeat(17)}'); put('${deep}'); fs.renameSync(at('a'), at('${deep}a'))`);
  assert.equal(error.code, 'INVALID_OUTPUT');
  assert.ok(Object.values(await look()).every((entry) => entry === '/'));
});

isolateTest(
  'nothing is stored for a registered function, or under a policy with no persistent directory',
  async (t) => {
    const { runtime, state, run } = open(t, 'isolate', BOTH);
    runtime.services.catalog.register(toHostEntry({ name: 'own', run: () => 1 }));
    assert.equal((await run('', { skill: 'own' })).data, 1);
    const plain = open(t, 'isolate', { ...TASK, policy: {} }, { state });
    assert.equal((await plain.run("put('a'); put('../home/skill/a')")).error, null);
    assert.deepEqual(globSync('{homes,tasks}', { cwd: state }), []);
  },
);

isolateTest('a directory that was stored in format 1 can be loaded', async (t) => {
  const { run, look, onHost } = open(t, 'isolate', HOME);
  await run('');
  const entries = `[["bin","folder"],["bin/go",{"bytes":2,"sha256":"${sha256('hi')}","executable":true}]]`;
  writeFileSync(join(onHost(), 'index.json'), `{"format":1,"entries":${entries}}`);
  writeFileSync(join(onHost(), sha256('hi')), 'hi');
  assert.deepEqual(await look(), { bin: '/', 'bin/go': 'hi*' });
});
