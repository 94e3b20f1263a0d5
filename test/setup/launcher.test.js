// Tests the launcher with fake downloads. test/install uses the real ones.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, cpSync, existsSync, mkdirSync, readdirSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { describe, test } from 'node:test';
import { requireAddon } from '../../src/backends/isolate/addon.ts';
import { ROOT, tempFolder } from './folders.js';

const FETCH_NODE = `/bin/mkdir -p "$5/bin" && /bin/ln -s "${process.execPath}" "$5/bin/node"`;
const FETCH_ADDON = `/bin/mkdir -p node_modules/isolated-vm
  /bin/grep -q '"isolated-vm":"7.0.2"' package.json && echo '{"version":"7.0.2"}' > node_modules/isolated-vm/package.json`;

/** Sets up a copy of `bin/` with its own home directory, and a PATH that has only `tools`. */
function machine(t, { old = true, abi = process.versions.modules, addon = '7.0.2', tools = {}, env = {} } = {}) {
  const home = tempFolder(t);
  const write = (path, content) => {
    mkdirSync(dirname(join(home, path)), { recursive: true });
    writeFileSync(join(home, path), content, { mode: 0o755 });
  };
  const addTool = (name, body) =>
    write(`tools/${name}`, `#!/bin/sh\n[ "$1" = --version ] && echo v20.1.0 && exit\n${body}`);
  cpSync(join(ROOT, 'bin'), join(home, 'package/bin'), { recursive: true });
  cpSync(join(import.meta.dirname, 'reporting-cli.cjs'), join(home, 'package/dist/cli.cjs'));
  write('package/package.json', '{"type": "module", "optionalDependencies": {"isolated-vm": "7.0.2"}}');
  write('old.cjs', "Object.defineProperty(process.versions, 'node', { value: '20.1.0' });");
  // The launcher prefers the npm beside its Node, which must not be the real one.
  write(
    'new.cjs',
    `process.execPath = require('node:path').resolve('tools/node');
    Object.defineProperty(process.versions, 'modules', { value: '${abi}' });`,
  );
  if (addon) write('node_modules/isolated-vm/package.json', JSON.stringify({ version: addon }));
  for (const [name, body] of Object.entries(tools)) addTool(name, body);

  const argv = ['--require', old ? './old.cjs' : './new.cjs', 'package/bin/sandbox.js'];
  const options = { cwd: home, env: { HOME: home, XDG_CACHE_HOME: home, PATH: join(home, 'tools'), ...env } };
  const start = (...args) => spawn(process.execPath, [...argv, ...args], { ...options, detached: true });
  const run = (...args) => finish(start(...args));
  return { home, cache: join(home, 'skill-sandbox'), argv, options, write, addTool, start, run };
}

async function finish(child) {
  const [stdout, stderr, [status, signal]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, 'exit'),
  ]);
  return { stdout, stderr, status, signal, pid: child.pid };
}

const withNode24 = { env: { SANDBOX_NODE: process.execPath } };

describe('finding Node 24', () => {
  test('on Node 24 the CLI runs in the same process, with its code cache in the user cache', async (t) => {
    const { run, cache } = machine(t, { old: false });
    const { stdout, stderr, pid } = await run('report');
    assert.deepEqual([JSON.parse(stdout).pid, stderr], [pid, '']);
    assert.ok(existsSync(join(cache, 'code')));
  });

  test('a relative XDG_CACHE_HOME is ignored', async (t) => {
    const { run, home } = machine(t, { old: false, env: { XDG_CACHE_HOME: 'here' } });
    assert.equal((await run('report')).status, 0);
    assert.equal(existsSync(join(home, 'here')), false);
  });

  test('SANDBOX_NODE is used, and gets the arguments unchanged', async (t) => {
    const { stdout } = await machine(t, withNode24).run('report', 'a b', '', '--', '$HOME');
    const { node, args } = JSON.parse(stdout);
    assert.deepEqual([node, args], [process.versions.node, ['a b', '', '--', '$HOME']]);
  });

  for (const [name, settings, message] of [
    ['an old SANDBOX_NODE', { env: { SANDBOX_NODE: 'old' }, tools: { old: '' } }, /SANDBOX_NODE is old, which is v20/],
    ['a missing SANDBOX_NODE', { env: { SANDBOX_NODE: 'absent' } }, /which does not run/],
    ['no installer', {}, /Node 24 or later is needed.*nodejs\.org/],
    ['SANDBOX_NO_DOWNLOAD', { env: { SANDBOX_NO_DOWNLOAD: '1' }, tools: { conda: FETCH_NODE } }, /forbids fetching/],
    ['a download that fails', { tools: { conda: `${FETCH_NODE}; exit 1` } }, /conda could not fetch/],
    ['a download with no Node in it', { tools: { conda: '/bin/mkdir "$5"' } }, /conda could not fetch/],
  ]) {
    test(`${name} is explained, and leaves nothing in the cache`, async (t) => {
      const { run, cache } = machine(t, settings);
      const { status, stdout, stderr } = await run('report');
      assert.deepEqual([status, stdout], [2, '']);
      assert.match(stderr, message);
      assert.deepEqual(existsSync(cache) ? readdirSync(cache) : [], []);
    });
  }

  for (const installer of ['micromamba', 'mamba', 'conda']) {
    test(`${installer} downloads Node once, and prints progress only to stderr`, async (t) => {
      const { run } = machine(t, { tools: { [installer]: `echo progress; ${FETCH_NODE}` } });
      const first = await run('report');
      assert.equal(JSON.parse(first.stdout).node, process.versions.node);
      assert.match(first.stderr, new RegExp(`from conda-forge with ${installer}`));
      const { status, stderr } = await run('report');
      assert.deepEqual([status, stderr], [0, '']);
    });
  }

  test('concurrent first runs all succeed, and keep only one download', async (t) => {
    const { run, cache } = machine(t, { tools: { conda: `/bin/sleep 1; ${FETCH_NODE}` } });
    const results = await Promise.all([run('report'), run('report'), run('report')]);
    assert.deepEqual(
      results.map(({ status }) => status),
      [0, 0, 0],
    );
    assert.equal(readdirSync(cache).filter((name) => name.startsWith('node24-')).length, 1);
  });

  test('an interrupted download is not used', async (t) => {
    const { run, addTool } = machine(t, { tools: { conda: `${FETCH_NODE}; kill -9 $PPID` } });
    assert.equal((await run('report')).signal, 'SIGKILL');
    addTool('conda', FETCH_NODE);
    const { status, stderr } = await run('report');
    assert.equal(status, 0);
    assert.match(stderr, /Fetching/);
  });

  test('a download starts from a snapshot, unless others could have written that', async (t) => {
    const { run } = machine(t, { tools: { conda: FETCH_NODE } });
    const readFlags = async () => JSON.parse((await run('report')).stdout).flags;
    const [flag, snapshot] = await readFlags();
    assert.equal(flag, '--snapshot-blob');
    chmodSync(snapshot, 0o666);
    assert.deepEqual(await readFlags(), []);
  });

  test('a download that was deleted is fetched again', async (t) => {
    const { run, cache } = machine(t, { tools: { conda: FETCH_NODE } });
    await run('report');
    rmSync(realpathSync(join(cache, 'node24')), { recursive: true });
    assert.equal((await run('report')).status, 0);
  });
});

describe('restarting on Node 24', () => {
  async function waiting(t) {
    const launcher = machine(t, withNode24).start('wait');
    await once(launcher.stdout, 'readable');
    return launcher;
  }

  test('stdin, stdout, stderr and the exit code pass through', async (t) => {
    const launcher = machine(t, withNode24).start('echo');
    launcher.stdin.end('hello');
    const { stdout, stderr, status } = await finish(launcher);
    assert.deepEqual([stdout, stderr, status], ['hello', 'to stderr\n', 7]);
  });

  test('if the host is killed by a signal, the launcher dies of the same signal', async (t) => {
    assert.equal((await machine(t, withNode24).run('die')).signal, 'SIGKILL');
  });

  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    for (const [target, sign] of Object.entries({ launcher: 1, 'process group': -1 })) {
      test(`${signal} to the ${target} reaches the host once`, async (t) => {
        const launcher = await waiting(t);
        process.kill(sign * launcher.pid, signal);
        assert.equal((await finish(launcher)).stdout, `ready\nsaw ${signal}.\n`);
      });
    }
  }

  test('Ctrl-C on a terminal reaches the host once', { skip: process.platform !== 'linux' }, async (t) => {
    const { argv, options } = machine(t, withNode24);
    const command = `exec "${process.execPath}" ${argv.join(' ')} wait`;
    const terminal = spawn('/usr/bin/script', ['--quiet', '--command', command, '/dev/null'], options);
    await once(terminal.stdout, 'readable');
    terminal.stdin.write('\x03');
    assert.match((await finish(terminal)).stdout, /saw SIGINT\./);
  });

  test('the host gets SIGTERM when the launcher gets SIGKILL', async (t) => {
    const launcher = await waiting(t);
    launcher.kill('SIGKILL');
    assert.equal((await finish(launcher)).stdout, 'ready\nsaw SIGTERM.\n');
  });
});

describe('the addon', () => {
  for (const [name, addon] of Object.entries({ 'a skipped addon': null, "another package's old copy": '5.0.4' })) {
    test(`with ${name}, the pinned version is installed once`, async (t) => {
      const { run } = machine(t, { old: false, addon, tools: { npm: FETCH_ADDON } });
      const first = await run('addon');
      assert.equal(first.stdout, '7.0.2\n');
      assert.match(first.stderr, /Installing it with npm/);
      assert.equal((await run('addon')).stderr, '');
    });
  }

  test('concurrent first runs all get the addon, and leave no temporary files', async (t) => {
    const { run, home } = machine(t, { old: false, addon: null, tools: { npm: `/bin/sleep 1; ${FETCH_ADDON}` } });
    for (const { stdout, stderr } of await Promise.all([run('addon'), run('addon'), run('addon')])) {
      assert.equal(stdout, '7.0.2\n');
      assert.doesNotMatch(stderr, /could not/);
    }
    assert.deepEqual(readdirSync(join(home, 'package/node_modules')), ['isolated-vm']);
  });

  for (const [name, settings, message] of [
    ['SANDBOX_NO_DOWNLOAD', { env: { SANDBOX_NO_DOWNLOAD: '1' }, tools: { npm: FETCH_ADDON } }, /forbids fetching/],
    ['an install that fails', { tools: { npm: `${FETCH_ADDON}; exit 1` } }, /could not install/],
  ]) {
    test(`${name} is reported, installs nothing, and lets the CLI run`, async (t) => {
      const { run, home } = machine(t, { old: false, addon: null, ...settings });
      const { status, stderr } = await run('report');
      assert.equal(status, 0);
      assert.match(stderr, message);
      assert.equal(existsSync(join(home, 'package/node_modules/isolated-vm')), false);
    });
  }
});

describe('a Node that isolated-vm has no binary for', () => {
  const NODE_25_ABI = '141';
  const prebuilt = (abi) => `prebuilds/${process.platform}-${process.arch}/isolated-vm.abi${abi}.glibc.node`;
  const PREBUILT = { [prebuilt(137)]: '', [prebuilt(process.versions.modules)]: '' };
  const compiled = (abi) => ({ 'build/Release/isolated_vm.node': `node_register_module_v${abi}\0` });

  for (const [name, files, settings, restarts] of [
    ['restarts on Node 24', PREBUILT, withNode24, true],
    ['downloads Node 24', PREBUILT, { tools: { conda: FETCH_NODE } }, true],
    ['does not use a binary that was compiled for another Node', { ...PREBUILT, ...compiled(14) }, withNode24, true],
    ['is kept if a binary was compiled for it', { ...PREBUILT, ...compiled(NODE_25_ABI) }, withNode24, false],
    ['is kept if there is no Node 24', PREBUILT, {}, false],
    ['is kept if Node 24 has no binary on this platform either', {}, withNode24, false],
  ]) {
    test(name, async (t) => {
      const { run, write } = machine(t, { old: false, abi: NODE_25_ABI, ...settings });
      for (const [path, content] of Object.entries(files)) write(`node_modules/isolated-vm/${path}`, content);
      const { stdout, pid } = await run('report');
      assert.equal(JSON.parse(stdout).pid !== pid, restarts);
    });
  }

  test('is named as the cause, with the remedy for this platform', () => {
    const requireOn = (worksOnNode24) => () => requireAddon({ state: 'no-binary', folder: '/addon', worksOnNode24 });
    const message = /^isolated-vm has no binary for Node \d+.* on \w+-\w+\.$/;
    assert.throws(requireOn(true), { message, hint: /^Use Node 24 or 26/ });
    assert.throws(requireOn(false), { message, hint: /`npm run rebuild` in \/addon\.$/ });
  });
});
