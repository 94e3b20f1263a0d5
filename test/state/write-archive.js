/**
 * `node write-archive.js CHECKOUT ARCHIVE` has the built release in CHECKOUT use a state folder until every table and
 * subfolder has something in it, kills its server during a call, and packs the folder. `release.test.js` opens the result.
 */
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdirSync, mkdtempDisposableSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { Readable } from 'node:stream';
import { setTimeout } from 'node:timers/promises';
import { INPUTS, POLICY, SKILLS, SPECIMENS } from './release-fixture.js';

const [checkout, archive] = process.argv.slice(2).map((path) => resolve(path));
const { createSandbox } = await import(join(checkout, 'dist/index.js'));
const { CacheEntry } = await import(join(checkout, 'src/packages/cache.ts'));
using scratch = mkdtempDisposableSync(join(tmpdir(), 'archive-'));
const at = (...parts) => join(scratch.path, ...parts);
const state = at('state');
const program = (...args) => [join(checkout, 'bin/sandbox.js'), ...args, '--json', '--state', state];
const cli = (...args) => JSON.parse(execFileSync(process.execPath, program(...args)));

function write(name, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(at(name, path)), { recursive: true });
    writeFileSync(at(name, path), content);
    chmodSync(at(name, path), path.endsWith('.sh') ? 0o755 : 0o644);
  }
  return at(name);
}

process.umask(0o022);
mkdirSync(state);
const facts = { writtenAt: new Date().toISOString(), digests: {}, requests: {} };
const sandbox = await createSandbox({ state, policy: POLICY, skills: [] });
const { catalog, approvals, executions, tasks } = sandbox;
await executions.retention({ age: '36500d' });
for (const [name, files] of Object.entries({ ...SKILLS, ...SPECIMENS })) {
  await catalog.add(write(name, files));
  facts.digests[name] = (await catalog.versions(name)).versions[0].digest;
}
await catalog.add(write('notes', { ...SKILLS.notes, 'README.md': 'A second version.' }));
await catalog.promote('notes', { canary: 0.000001 });
await catalog.disable('off', { by: 'ops' });

for (const [name, input] of Object.entries(INPUTS))
  facts.requests[name] = (await sandbox.exec('mail', { input })).error.details.approvalId;
for (const name of ['approved', 'spent']) await approvals.approve(facts.requests[name], { by: 'ops' });
await approvals.deny(facts.requests.denied, { by: 'ops', reason: 'no' });
await sandbox.exec('mail', { input: INPUTS.spent });
await approvals.approve((await sandbox.exec('online')).error.details.approvalId, { by: 'ops' });
await sandbox.exec('online');
facts.keyed = (await sandbox.exec('notes', { taskId: 't', idempotencyKey: 'k', preview: 64 })).meta.executionId;
await sandbox.exec('limited');
await sandbox.exec('broken', { taskId: 'failing' });
await sandbox.exec('limited', { taskId: 'canceled' });
await tasks.cancel('canceled', { by: 'ops' });
await sandbox.close();

const cached = new CacheEntry(state, ['specimen']);
await cached.create(
  new AbortController().signal,
  async () => false,
  (keep) => keep(Readable.from(['packages'])).then(() => ({ entries: 1 })),
);

facts.token = cli('token', 'create', 'agent', '--secret', 'KEY=env:AGENT_KEY').token;
facts.revoked = cli('token', 'create', 'gone').token;
cli('token', 'revoke', 'gone');
writeFileSync(at('policy.json'), JSON.stringify(POLICY));
const server = spawn(process.execPath, program('serve', '--port', '0', '--policy', at('policy.json')));
const { url } = JSON.parse(await once(server.stdout, 'data'));
const headers = { authorization: `Bearer ${facts.token}` };
const post = async (path, body) => (await fetch(url + path, { method: 'POST', headers, body })).json();
facts.upload = (await post('/v1/files?name=in.txt', 'uploaded')).file;
facts.output = `${(await post('/v1/skills/notes/executions', '{}')).meta.executionId}/note`;
facts.killed = (await post('/v1/skills/slow/executions', '{"wait":false,"idempotencyKey":"cut"}')).meta.executionId;
while (cli('executions', 'show', facts.killed).state !== 'running') await setTimeout(50);
facts.records = cli('executions', 'list', '--limit', '1000');
server.kill('SIGKILL');
await once(server, 'close');

writeFileSync(at('facts.json'), JSON.stringify(facts));
execFileSync('tar', [
  'czf',
  archive,
  '--owner=0',
  '--group=0',
  '--numeric-owner',
  '-C',
  scratch.path,
  'state',
  'facts.json',
]);
