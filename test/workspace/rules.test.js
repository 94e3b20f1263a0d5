/** Tests which folders can be a workspace, which files are hidden, and what a policy can say about that. */
import assert from 'node:assert/strict';
import { symlinkSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { createGlobMatcher, isSecretFile } from '../../src/broker/workspace/hidden-paths.ts';
import { decideWhatToHold } from '../../src/changes/hold.ts';
import { HostDir } from '../../src/changes/host-dir.ts';
import { DirPreview } from '../../src/changes/preview.ts';
import { NOTHING_RESERVED } from '../../src/changes/reserved-paths.ts';
import { folder, openSandbox, run, script } from '../support/sandbox.js';

const LIST = "export default async () => (await import('node:fs')).readdirSync('.')";
const open = (yaml) => openSandbox({ policy: join(folder({ 'p.yaml': `version: 1\n${yaml}` }), 'p.yaml') });

test('a file is a secret by its name, and by its content only where the name is ambiguous', () => {
  const key = `-----BEGIN RSA ${'PRIVATE'} KEY-----`;
  const certificate = '-----BEGIN CERTIFICATE-----';
  const classify = (cases) => cases.filter(([name, text = '']) => isSecretFile(name, () => text)).map(([name]) => name);
  const secrets = [
    ...'.env .Env .env.production .env.local .env-prod prod.env .envrc _netrc id_rsa id_rsa_work a.p12'
      .split(' ')
      .map((name) => [name]),
    ...[
      ['a.pem', certificate + key],
      ['master.key', 'c0ffee'],
      ['deploy-key', key],
      ['my-credentials.json', key],
    ],
  ];
  assert.equal(classify(secrets).length, secrets.length);
  const ordinary = [
    ...'.env.example .env.local.sample .env.template example.env .environment.ts env.py id_rsa.pub keys.json'
      .split(' ')
      .map((name) => [name]),
    ...[
      ['cacert.pem', certificate],
      ['talk.key', 'PK\x03\x04'],
      ['keys.test.js', key],
    ],
  ];
  assert.deepEqual(classify(ordinary), []);
});

test('globs are read as in .gitignore', () => {
  const matches = createGlobMatcher(['*.db', '/top', './dot', 'a/b/', 'dir/', '#x'], { ignoresCase: true });
  const paths = ['x/y.DB', 'top/z', 'dot', 'a/b/c', 'x/dir', '#x', 'x/top', 'x/a/b', 'dirt'];
  assert.deepEqual(paths.filter(matches), paths.slice(0, 6));
});

test('a home folder, the root, the temp folder and a folder that holds the state are refused', async () => {
  const link = join(folder(), 'link');
  symlinkSync(homedir(), link);
  const cases = [
    ['/', /root of the file system/],
    [link, /home folder/],
    [dirname(process.env.SANDBOX_STATE), /sandbox's state/],
    [tmpdir(), /temp folder|sandbox's state/],
    ['/usr', /folder of its own|home folder/],
    ['/proc/self', /folder of its own/],
    [join(folder(), 'missing'), /cannot be a workspace/],
    [script(''), /cannot be a workspace/],
  ];
  for (const [workspace, message] of cases) {
    const { error, meta } = await run(LIST, { workspace });
    assert.deepEqual([error.code, meta.attempts], ['INVALID_INPUT', 0], workspace);
    assert.match(error.message, message);
  }
});

test('with "access: none" a skill runs without the workspace, and a rule by name alone cannot widen that', async () => {
  const workspace = folder({ a: '', '.env': '' });
  const { data, meta } = await (await open('workspace: {access: none}')).exec(script(LIST), { workspace });
  assert.deepEqual(data, []);
  assert.match(meta.warnings.join(), /ran without the workspace/);
  for (const wider of ['access: write', 'show: [.env]'])
    await assert.rejects(
      open(`workspace: {access: read}\nskills: [{match: "*", workspace: {${wider}}}]`),
      /by name alone/,
    );
  const narrowed = await open('skills: [{match: "*", workspace: {hide: [a], access: read}}]');
  assert.deepEqual((await narrowed.exec(script(LIST), { workspace })).data, []);
});

test("a model's call cannot get a hidden file by naming it", async () => {
  const workspace = folder({ '.env': 'CANARY' });
  const { error } = await run(LIST, { workspace, files: [join(workspace, '.env')], forAgent: true });
  assert.equal(error.code, 'INVALID_INPUT');
});

test('a skill cannot move or remove the workspace itself', async () => {
  const workspace = folder({ a: '' });
  const code = `import fs from 'node:fs';
    export default () => [process.cwd(), '..'].map((dir) => { try { fs.renameSync(dir, '/scratch/x'); } catch (error) { return error.code; } })`;
  const { data, meta } = await run(code, { workspace });
  for (const code of data) assert.match(code, /^(EBUSY|EROFS)$/);
  assert.equal(meta.changes, null);
});

test('a deletion that is too large to keep for an undo is held', async () => {
  const preview = new DirPreview(new HostDir({ folder: folder() }), []);
  const permissions = { reserved: NOTHING_RESERVED, approveProtected: async () => [] };
  const reasonsFor = async (bytes) => {
    const changes = ['a', 'b'].map((path) => ({ path, before: { kind: 'file', bytes, sha256: path, mode: 0o644 } }));
    return (await decideWhatToHold({ changes, preview, reasons: [] }, 'succeeded', undefined, permissions)).reasons;
  };
  assert.deepEqual([await reasonsFor(2 ** 29), await reasonsFor(2 ** 29 + 1)], [[], [{ kind: 'too-large' }]]);
});

test("a tool's cache is not saved, but a file of the user's that is moved into one is not lost", async () => {
  const workspace = folder({ notes: 'mine' });
  const inCache = (code) =>
    run(`const fs = require('fs'); fs.mkdirSync('.ruff_cache'); ${code}`, { workspace }, 'skill.cjs');
  assert.equal((await inCache("fs.writeFileSync('.ruff_cache/a', 'cached')")).meta.changes, null);
  const { error, meta } = await inCache("fs.renameSync('notes', '.ruff_cache/a')");
  assert.deepEqual([error?.code, meta.files.map(({ path }) => path)], ['CHANGES_HELD', ['.ruff_cache/a', 'notes']]);
});
