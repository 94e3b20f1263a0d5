/** Tests what a skill sees of a workspace and what it can change there, on every backend. */
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { createServer } from 'node:net';
import { basename, join } from 'node:path';
import { describe } from 'node:test';
import { PRELUDE, snapshot } from '../changes/support.js';
import { processTest, TEST_BY_BACKEND } from '../support/engine.js';
import { folder, openSandbox, script } from '../support/sandbox.js';
import { serve } from '../support/server.js';

const PRIVATE_KEY = `-----BEGIN OPENSSH ${'PRIVATE'} KEY-----\nCANARY\n`;
/** `read` returns a file's text or the error's code. `waitForUser` returns once the test has changed the project. */
const HELPERS = `${PRELUDE}
  const read = (name) => { try { return fs.readFileSync(name, 'utf8'); } catch (error) { return error.code; } };
  const waitForUser = () => fetch(process.env.USER_URL).then((response) => response.text());`;
const skillOf = (code) => script(`${HELPERS}\nmodule.exports = async (input, ctx) => { ${code} };`, 'skill.cjs');
const listed = ({ meta }) => meta.files.map(({ path, change }) => `${change} ${path}`);
const policyWith = (yaml) => join(folder({ 'policy.yaml': `version: 1\n${yaml}` }), 'policy.yaml');

let userAction;
const user = await serve((_request, response) => {
  userAction();
  response.end();
});
const strict = await openSandbox();

for (const [backend, test] of Object.entries(TEST_BY_BACKEND)) {
  describe(backend, () => {
    const run = (workspace, code, { sandbox = strict, ...options } = {}) =>
      sandbox.exec(skillOf(code), { backend, workspace, ...options });
    const runWhileUser = (action, workspace, code) => {
      userAction = action;
      return run(workspace, code, { allowHosts: [user.host], env: { USER_URL: user.url } });
    };

    test('read-only folders are renamed, emptied and edited in, and an undo restores their modes', async (t) => {
      const project = folder({ 'moved/deep/a': 'a', 'edited/a': 'old', 'removed/a': 'a', 'added/locked': '' });
      t.after(() => execFileSync('chmod', ['-R', 'u+w', project]));
      const dirs = ['moved', 'moved/deep', 'edited', 'removed', 'added'].map((dir) => join(project, dir));
      const modeOf = (dir) => fs.statSync(dir).mode & 0o777;
      for (const dir of dirs) fs.chmodSync(dir, 0o555);
      fs.chmodSync(join(project, 'added/locked'), 0o444);
      const before = snapshot(project);
      const { data, error, meta } = await run(
        project,
        `const attempts = [() => put('added/locked'), () => put('added/b'), () => fs.mkdirSync('added/c'),
          () => fs.unlinkSync('edited/a'), () => fs.renameSync('edited/a', 'a')];
        const codes = attempts.map((attempt) => { try { attempt(); } catch (error) { return error.code; } });
        fs.renameSync('moved', 'new'); fs.appendFileSync('edited/a', '!');
        fs.chmodSync('removed', 0o755); fs.rmSync('removed', { recursive: true });
        fs.chmodSync('added', 0o755); put('added/b');
        return codes;`,
      );
      assert.deepEqual([error, data], [null, Array(5).fill('EACCES')]);
      const added = { added: '/', 'added/b': '644 new', 'added/locked': '444 ' };
      const after = { edited: '/', 'edited/a': '644 old!', new: '/', 'new/deep': '/', 'new/deep/a': '644 a' };
      assert.deepEqual([snapshot(project), modeOf(join(project, 'edited'))], [{ ...added, ...after }, 0o555]);
      await strict.changes.undo(meta.executionId);
      assert.deepEqual([snapshot(project), dirs.map(modeOf)], [before, dirs.map(() => 0o555)]);
    });

    test('a skill starts in the current subfolder, takes absolute paths, and its changes are applied and undone', async (t) => {
      const project = folder({ edit: 'old', gone: 'old', 'from/deep/a': 'a', 'sub/same': 'same', run: 'x' });
      const before = snapshot(project);
      process.chdir(join(project, 'sub'));
      t.after(() => process.chdir('/'));
      const envelope = await run(
        '..',
        `const seen = [process.cwd(), ctx.workdir, read('same'), read(input.file)];
        fs.appendFileSync('../edit', '+'); fs.rmSync('../gone'); fs.renameSync('../from', 'to'); fs.chmodSync('../run', 0o744);
        put('same', 'same'); fs.symlinkSync(input.file, 'link');
        return seen;`,
        { input: { file: join(project, 'edit') } },
      );
      const cwd = join(project, 'sub');
      assert.deepEqual(
        [envelope.error, envelope.data, envelope.meta.outDir],
        [null, [cwd, cwd, 'same', 'old'], project],
      );
      assert.deepEqual(snapshot(project), {
        ...{ edit: '644 old+', run: '744 x', sub: '/', 'sub/link': '-> ../edit', 'sub/same': '644 same' },
        ...{ 'sub/to': '/', 'sub/to/deep': '/', 'sub/to/deep/a': '644 a' },
      });
      assert.equal(listed(envelope).includes('modified sub/same'), false);
      await strict.changes.undo(envelope.meta.executionId);
      assert.deepEqual(snapshot(project), before);
    });

    test('secrets are hidden at any depth and under any other name, and outlast the removal of their folder', async () => {
      const secrets = ['.env', 'a/b/.ENV.local', 'a/.npmrc', 'a/.pypirc', '.netrc', 'a/id_ed25519', '.ssh/config'];
      const keys = ['a/server.pem', 'deploy_key', 'a/service-account.json'];
      const visible = { '.env.example': 'A=', 'a/ca.pem': '-----BEGIN CERTIFICATE-----', 'c/.env/pyvenv.cfg': 'v' };
      const project = folder({
        ...Object.fromEntries([...secrets, 'settings'].map((path) => [path, 'CANARY'])),
        ...Object.fromEntries(keys.map((path) => [path, PRIVATE_KEY])),
        ...visible,
      });
      fs.linkSync(join(project, '.env'), join(project, 'hard'));
      fs.symlinkSync('.env', join(project, 'soft'));
      fs.symlinkSync('settings', join(project, '.env.linked'));
      const hidden = [...secrets, ...keys, 'hard', 'soft', 'settings'];
      const { data, error, meta } = await run(
        project,
        `const seen = [input.hidden.map(read), input.visible.map(read), fs.readdirSync('a').sort()];
        fs.renameSync('a', 'moved'); seen.push(read('moved/b/.ENV.local'));
        return seen;`,
        { input: { hidden, visible: Object.keys(visible) } },
      );
      const expected = [hidden.map(() => 'ENOENT'), Object.values(visible), ['b', 'ca.pem'], 'ENOENT'];
      assert.deepEqual([error, data], [null, expected]);
      for (const path of hidden) assert.match(fs.readFileSync(join(project, path), 'utf8'), /CANARY/);
      assert.match(meta.warnings.join(), /stay where they are: .*"a\/\.npmrc"/);
    });

    test('the policy hides and shows paths, and its own secret files stay hidden', async () => {
      const project = folder({
        '.env': 'a',
        '.env.test': 'b',
        '.npmrc': 'c',
        'x/Private/d': 'd',
        'x/e.db': 'e',
        token: 'f',
      });
      const policy = policyWith(`secrets: {TOKEN: {from: "file:${project}/token", hosts: [example.com]}}
workspace: {hide: [private/, "*.db"], show: [.env.test, token, "*.db"]}`);
      const { data, error } = await run(project, 'return input.map(read)', {
        sandbox: await openSandbox({ policy }),
        files: [join(project, '.npmrc')],
        input: ['.env', '.env.test', '.npmrc', 'x/Private/d', 'x/e.db', 'token'],
      });
      assert.deepEqual([error, data], [null, ['ENOENT', 'b', 'c', 'ENOENT', 'ENOENT', 'ENOENT']]);
    });

    test('a write never replaces a hidden file, even one that the skill wrote earlier', async () => {
      const project = folder({ a: '' });
      const skill = skillOf("fs.appendFileSync('.npmrc', input)");
      const append = (input) => strict.exec(skill, { backend, workspace: project, input, approve: ['files'] });
      assert.equal((await append('first')).error, null);
      assert.match(
        (await append('second')).error.message,
        /held, because it would replace files that were hidden .*: "\.npmrc"/,
      );
      assert.equal(fs.readFileSync(join(project, '.npmrc'), 'utf8'), 'first');
    });

    test('links, hard links, sockets and pipes lead nowhere', async (t) => {
      const [project, outside] = [folder(), folder({ file: 'CANARY', shared: 'old' })];
      fs.symlinkSync(join(outside, 'file'), join(project, 'absolute'));
      fs.symlinkSync(`../${basename(outside)}`, join(project, 'relative'));
      fs.linkSync(join(outside, 'shared'), join(project, 'hard'));
      execFileSync('mkfifo', [join(project, 'pipe')]);
      const server = createServer().listen(join(project, 'socket'));
      t.after(() => server.close());
      await once(server, 'listening');
      const before = snapshot(outside);
      const envelope = await run(
        project,
        `for (const name of ['absolute', 'relative/new', 'hard']) try { fs.appendFileSync(name, '+'); } catch {}
        return [read('absolute'), read('relative/file'), fs.readdirSync('.').sort()];`,
      );
      assert.deepEqual(envelope.data, ['ENOENT', 'ENOENT', ['absolute', 'hard', 'relative']]);
      assert.deepEqual([listed(envelope), snapshot(outside)], [['modified hard'], before]);
    });

    test('a folder that is swapped for a link during the call leads nowhere', async () => {
      const [project, outside] = [
        folder({ 'dir/a': 'a', 'dir/sub/b': 'b' }),
        folder({ a: 'CANARY', 'sub/b': 'CANARY' }),
      ];
      const before = snapshot(outside);
      const swap = () => {
        fs.renameSync(join(project, 'dir'), join(project, 'was'));
        fs.symlinkSync(outside, join(project, 'dir'));
      };
      const { data, error } = await runWhileUser(
        swap,
        project,
        `fs.statSync('dir/a'); put('dir/new'); await waitForUser(); return [read('dir/a'), read('dir/sub/b')];`,
      );
      assert.equal(data.includes('CANARY'), false);
      assert.deepEqual([error.code, snapshot(outside)], ['CHANGES_HELD', before]);
    });

    test("the user's changes during the call survive, and hold the set only where the skill changed the same file", async () => {
      const project = folder({ both: 'old', removed: 'old', users: 'old', skills: 'old' });
      const write = (name) => fs.writeFileSync(join(project, name), 'user');
      const edit = (names) =>
        `for (const name of ${JSON.stringify(names)}) put(name, read(name) + '+'); await waitForUser();`;
      const apart = await runWhileUser(
        () => ['users', 'new'].map(write),
        project,
        `read('users'); ${edit(['skills'])}`,
      );
      assert.deepEqual([apart.error, listed(apart)], [null, ['modified skills']]);

      const interfere = () => [write('both'), fs.rmSync(join(project, 'removed'))];
      const { error } = await runWhileUser(interfere, project, edit(['both', 'removed', 'skills']));
      assert.match(error.message, /files changed on the host during the call: "both", "removed"\.$/);
      assert.deepEqual(snapshot(project), { both: '644 user', new: '644 user', skills: '644 old+', users: '644 user' });
    });

    test('the limits count what the call writes, and not the project', async () => {
      const many = Object.fromEntries(Array.from({ length: 60 }, (_, i) => [`many/${i}`, 'x']));
      const project = folder({ big: Buffer.alloc(3_000_000), ...many });
      const limits = { disk: '1MB', files: 20 };
      const small = await run(
        project,
        `put('size', String(read('big').length)); fs.readdirSync('many').map((name) => read('many/' + name));`,
        { limits },
      );
      assert.deepEqual([small.error, listed(small), snapshot(project).size], [null, ['created size'], '644 3000000']);
      const large = await run(project, `put('big', ''); fs.rmSync('big'); put('other', Buffer.alloc(2_000_000));`, {
        limits,
      });
      assert.deepEqual([large.error.code, fs.statSync(join(project, 'big')).size], ['DISK_LIMIT', 3_000_000]);
    });

    test('a dry run, a read-only workspace, a protected path and a failed call leave the project as it is', async () => {
      const project = folder({ a: 'old' });
      const before = snapshot(project);
      const readOnly = await openSandbox({ policy: policyWith('workspace: {access: read}') });
      const envelopes = await Promise.all([
        run(project, "put('a')", { dryRun: true }),
        run(project, "put('b')", { sandbox: readOnly }),
        run(project, "put('b'); put('.vscode/tasks.json')"),
        run(project, "put('a'); throw new Error('no')"),
      ]);
      assert.deepEqual(
        envelopes.map(({ error, meta }) => [error?.code, meta.changes.state]),
        [undefined, 'CHANGES_HELD', 'CHANGES_HELD', 'SKILL_ERROR'].map((code) => [code, 'held']),
      );
      assert.deepEqual(snapshot(project), before);
      await strict.changes.apply(envelopes[0].meta.executionId);
      assert.deepEqual(snapshot(project), { a: '644 new' });
    });

    test('a file from outside arrives in the working directory, and is not saved there', async () => {
      const project = folder({ a: '' });
      const envelope = await run(project, "put('copy', read('in.csv'))", {
        files: [join(folder({ 'in.csv': '1' }), 'in.csv')],
      });
      assert.deepEqual([envelope.error, snapshot(project)], [null, { a: '644 ', copy: '644 1' }]);
    });
  });
}

processTest('a rename out of the temp folder fails with a hint, and following it works', async (backend) => {
  const [workspace, skill] = [folder({ a: 'old' }), script('', 'skill.sh')];
  const command = `python3 -c 'import os, tempfile; os.replace(tempfile.mkstemp()[1], "a")'`;
  const { error } = await strict.exec(skill, { backend, workspace, command });
  const [, start] = error.hint.split('starts with: ');
  assert.deepEqual(listed(await strict.exec(skill, { backend, workspace, command: start + command })), ['modified a']);
});
