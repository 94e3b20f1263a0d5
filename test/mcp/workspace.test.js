/** Tests `sandbox mcp --workspace`, and that no server on the network has a workspace. */
import assert from 'node:assert/strict';
import { existsSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { snapshot } from '../changes/support.js';
import { codeOf, filesOf } from '../support/catalog.js';
import { policyFile } from '../support/policy.js';
import { cli, folder } from '../support/sandbox.js';
import { serving as servingHttp } from '../support/serving.js';
import { connect, connectOverHttp, inEachRevision, serving } from './support.js';

/** Calls each function of `fs` that its input lists, and returns the results. */
const FS = `import fs from "node:fs";
  export default ({ steps }) => steps.map(([name, ...args]) => fs[name](...args) ?? null)`;
const onFiles = (call, skill, ...steps) => call('run_skill', { skill, input: { steps } });

test('a client that starts the printed configuration edits the project in place, and leaves nothing else', async () => {
  const workspace = folder({
    'a.txt': 'one',
    'src/old.txt': '',
    '.env': 'NAME=private',
    ...filesOf({ code: FS, files: { id_rsa: 'private', 'notes.md': 'public' } }, 'skills/edit/'),
    ...filesOf(FS, 'skills/blind/'),
  });
  symlinkSync('id_rsa', join(workspace, 'skills/edit/alias.txt'));
  const policy = policyFile('{tasks: {steps: 6, failures: 99}, skills: [{match: blind, workspace: {access: none}}]}');
  const flags = ['--workspace', '.', '--policy', policy, '--state', folder()];
  const { json } = await cli(['mcp', '--print-config', ...flags], { cwd: workspace });
  const [server] = Object.values(json.mcpServers);
  const before = snapshot(workspace);
  // A model does not know where the server was started, so paths are relative to the root even from a subfolder.
  const { client, call } = await connect(new StdioClientTransport({ ...server, cwd: join(workspace, 'src') }));

  const tools = Object.fromEntries((await client.listTools()).tools.map((tool) => [tool.name, tool]));
  for (const text of [client.getInstructions(), tools.run_skill.description]) assert.ok(text.includes(workspace), text);
  assert.match(tools.edit.description, /edits in place/);
  assert.match(tools.blind.description, /cannot see the user's project/);
  assert.deepEqual([tools.edit.annotations.destructiveHint, tools.blind.annotations.destructiveHint], [true, false]);

  const edit = await onFiles(
    call,
    'edit',
    ['writeFileSync', join(workspace, 'a.txt'), 'two'],
    ['rmSync', 'src/old.txt'],
  );
  assert.deepEqual(edit.meta.files, [
    { path: 'a.txt', change: 'modified' },
    { path: 'src/old.txt', change: 'deleted' },
  ]);
  const blind = await onFiles(call, 'blind', ['readdirSync', '.'], ['writeFileSync', 'out.txt', 'x']);
  const [{ path: output }] = blind.meta.files;
  assert.deepEqual([blind.data[0], readFileSync(output, 'utf8')], [[], 'x']);
  rmSync(dirname(output), { recursive: true });
  const large = await onFiles(call, 'edit', ...Array(2000).fill(['readdirSync', '.']));
  assert.equal(codeOf(await call('read_result', { reference: large.meta.reference })), 'success');

  const refused = [
    await onFiles(call, 'edit', ['readFileSync', '.env', 'utf8']),
    await call('run_skill', { skill: 'edit', files: ['.env'] }),
    await call('run_skill', { skill: 'edit', workspace: dirname(workspace) }),
    await onFiles(call, 'edit', ['writeFileSync', '.env', 'NAME=new']),
    ...(await Promise.all(
      ['id_rsa', 'alias.txt', '../../.env'].map((file) => call('read_skill', { skill: 'edit', file })),
    )),
  ];
  const codes = [
    'SKILL_ERROR',
    'INVALID_INPUT',
    'INVALID_INPUT',
    'CHANGES_HELD',
    'NOT_FOUND',
    'NOT_FOUND',
    'NOT_FOUND',
  ];
  assert.deepEqual(refused.map(codeOf), codes);
  assert.doesNotMatch(JSON.stringify(refused), /private/);
  await assert.rejects(client.readResource({ uri: 'skill://edit/id_rsa' }));
  assert.equal((await client.readResource({ uri: 'skill://edit/notes.md' })).contents[0].text, 'public');
  const { 'src/old.txt': _, ...kept } = before;
  assert.deepEqual(snapshot(workspace), { ...kept, 'a.txt': '644 two' });

  // The agent's own edits are progress, so neither the limit on repeats nor that on steps ends the conversation.
  for (let round = 0; round < 8; round++) {
    writeFileSync(join(workspace, 'a.txt'), `edit ${round}`);
    assert.equal(codeOf(await onFiles(call, 'edit', ['existsSync', 'a.txt'])), 'success');
  }
});

test('with a folder for files too, its files are input, and a skill outside the workspace saves there', async () => {
  const [workspace, files] = [folder({ '.env': 'NAME=private' }), folder({ 'in.txt': 'input' })];
  symlinkSync(join(workspace, '.env'), join(files, 'link'));
  const policy = { skills: [{ match: 'blind', workspace: { access: 'none' } }] };
  const { call } = await serving(
    { edit: FS, blind: FS },
    { policy, flags: ['--workspace', workspace, '--files', files] },
  );
  const copy = (skill, path) =>
    call('run_skill', { skill, files: [path], input: { steps: [['cpSync', path, 'out']] } });
  assert.deepEqual((await copy('edit', 'in.txt')).meta.files, [{ path: 'out', change: 'created' }]);
  assert.equal(readFileSync(join(files, (await copy('blind', 'in.txt')).meta.files[0].path), 'utf8'), 'input');
  for (const skill of ['edit', 'blind']) assert.equal(codeOf(await copy(skill, 'link')), 'INVALID_INPUT');
  assert.deepEqual(Object.keys(snapshot(workspace)), ['.env', 'out']);
});

inEachRevision((revision) => {
  test('the user is shown the workspace before a call, and the diff of a protected path before it is saved', async () => {
    const workspace = folder({ 'AGENTS.md': 'old\n' });
    const [yes, no] = [true, false].map((approve) => ({ action: 'accept', content: { approve } }));
    const replies = [yes, yes, no, { action: 'cancel' }];
    const options = { revision, flags: ['--workspace', workspace], answer: (_, count) => replies[count - 1] };
    const { call, asked } = await serving({ edit: FS, careful: { tier: 'write', code: FS } }, options);
    const write = (skill, text) => onFiles(call, skill, ['writeFileSync', 'AGENTS.md', text], ['mkdirSync', text]);
    assert.equal(codeOf(await write('careful', 'first')), 'success');
    assert.ok(asked[0].message.includes(`${workspace}, which it can read and change`));
    assert.match(asked[1].message, /^\| -old\n\| \+first$/m);
    for (const text of ['second', 'third']) {
      assert.equal(codeOf(await write('edit', text)), 'CHANGES_HELD');
      assert.equal(existsSync(join(workspace, text)), false);
    }
    // A diff that would not fit in the form is not asked about.
    const long = await onFiles(call, 'edit', ['writeFileSync', 'AGENTS.md', 'line\n'.repeat(9000)]);
    assert.deepEqual([codeOf(long), asked.length], ['CHANGES_HELD', 4]);
    assert.equal(readFileSync(join(workspace, 'AGENTS.md'), 'utf8'), 'first');
  });
});

test('a bad workspace is refused when the server starts, and so is any workspace for remote callers', async () => {
  const workspace = folder();
  const cases = [
    [['mcp', '--workspace', homedir()], /cannot be a workspace/],
    [['mcp', '--print-config', '--workspace', join(workspace, 'missing')], /cannot be a workspace/],
    [['mcp', '--workspace', workspace, '--files', join(workspace, 'out')], /overlaps the workspace/],
    [['serve', '--workspace', workspace], /over HTTP and on a fleet cannot have a workspace/],
  ];
  for (const [args, message] of cases) {
    const { code, stderr } = await cli(args);
    assert.equal(code, 2);
    assert.match(stderr, message);
  }
  assert.deepEqual(snapshot(workspace), {});

  const { call, url, tokens } = await servingHttp({ edit: FS });
  const { status, json } = await call('edit', { workspace });
  assert.equal(status, 400);
  assert.match(json.error.message, /workspace/);
  const overHttp = await connectOverHttp(url, { authorization: `Bearer ${tokens.caller}` });
  assert.match(
    (await overHttp.call('run_skill', { skill: 'edit', workspace })).error.message,
    /no argument "workspace"/,
  );
});
