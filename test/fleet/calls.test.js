/** Tests that calls behave the same in a fleet as on one machine. */
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { codeOf } from '../support/catalog.js';
import { fleetTest, GATE_CLIENT, startFleet, startGate, stopAfterFile } from '../support/fleet.js';
import { until } from '../support/sandbox.js';
import { serve } from '../support/server.js';
import { serving } from '../support/serving.js';

const FS = "import fs from 'node:fs';";
const SKILLS = {
  temp: `${FS} fs.writeFileSync('/tmp/report.txt', 'a'); console.log('done')`,
  echo: 'export default (input) => input',
  program: `${FS} console.error('e'); console.log(process.argv.slice(2), fs.readFileSync(0, 'utf8')); process.exitCode = 3`,
  throws: 'export default () => { throw Object.assign(new Error("no"), { code: "NOPE" }) }',
  wrapped: 'export default () => ({ status: "ok", data: 1 })',
  raw: { result: 'raw', code: 'export default () => ({ status: "ok", data: 1 })' },
  typed: { parameters: { n: { type: 'number', default: 4 } }, returns: { type: 'string' } },
  spin: { limits: { cpu: '200ms' }, code: 'for (;;);' },
  flood: { limits: { output: '2kB' }, code: 'console.log("x".repeat(5000))' },
  noisy: { limits: { output: '2kB' }, code: 'export default () => { console.error("x".repeat(5000)); return 1 }' },
  stopped: { limits: { cpu: '1s' }, code: `${FS} fs.writeFileSync('a.txt', 'a'); for (;;);` },
  denied: `${FS} export default async (url) => {
    for (let n = 0; n <= 10_000; n++) try { fs.writeFileSync('/skill/a', '') } catch {}
    await fetch(url).catch(() => {});
  }`,
  get: GATE_CLIENT,
  missing: 'import "./nothing.js"',
  readonly: `${FS} fs.writeFileSync('/skill/a', '')`,
  caller: 'export default (input, ctx) => ctx.call(...input).then(({ data, error }) => [data, error?.code])',
  deep: 'export default async (n, ctx) => (await ctx.call("deep", n + 1)).data ?? n',
  files: `${FS} export default () => {
    fs.mkdirSync('out/empty', { recursive: true });
    fs.writeFileSync('out/copy.bin', fs.readFileSync('big.bin'));
    fs.writeFileSync('out/none', '');
    fs.appendFileSync('changed.txt', '!');
    fs.rmSync('gone.txt');
  }`,
  count: `${FS} export default (where) => {
    const path = (where === 'home' ? process.env.HOME : '.') + '/n';
    fs.appendFileSync(path, '+');
    const text = fs.readFileSync(path, 'utf8');
    if (text.length === 3) fs.rmSync(path);
    return text;
  }`,
  write: { tier: 'write' },
};
const [site, forbidden, gate] = await Promise.all([serve(), serve(), startGate()]);
const policy = (home) => ({
  network: { allow: [site.host, gate.host] },
  limits: { timeout: '3min', cpu: '2min' },
  tasks: { workdir: 'shared', steps: 50 },
  skills: [
    { source: [`${home}/caller`, `${home}/deep`], calls: { allow: ['echo', 'get', 'deep', 'write'] } },
    { source: `${home}/count`, home: 'kept' },
  ],
});

let shared;
const getFleet = () => {
  const worker = { args: ['--backend', 'isolate', '--workers', '1'] };
  shared ??= startFleet(stopAfterFile, SKILLS, { policy, worker });
  return shared;
};

fleetTest('a call has the same envelope and events in a fleet as on one machine', async () => {
  const [fleet, local] = await Promise.all([getFleet(), serving(SKILLS, { policy })]);
  const calls = [
    ['echo', { input: { text: 'é\u0000😀', large: 'x'.repeat(700_000) } }, 'success'],
    ['echo', {}, 'success'],
    ['program', { args: ['a b', '-c'], stdin: 'in' }, 'SKILL_ERROR'],
    ['program', { input: [1] }, 'SKILL_ERROR'],
    ['throws', {}, 'SKILL_ERROR'],
    ['wrapped', {}, 'success'],
    ['raw', {}, 'success'],
    ['typed', {}, 'INVALID_OUTPUT'],
    ['typed', { input: { n: 'x' } }, 'INVALID_INPUT'],
    ['spin', {}, 'CPU_LIMIT'],
    ['flood', {}, 'OUTPUT_LIMIT'],
    ['noisy', {}, 'success'],
    ['get', { input: { url: site.url } }, 'success'],
    ['get', { input: { url: forbidden.url } }, 'NETWORK_DENIED'],
    ['stopped', {}, 'CPU_LIMIT'],
    ['missing', {}, 'MISSING_DEPENDENCY'],
    ['readonly', {}, 'SKILL_ERROR'],
    ['caller', { input: ['echo', { a: 1 }] }, 'success'],
    ['caller', { input: ['throws'] }, 'success'],
    ['caller', { input: ['write'] }, 'success'],
    ['deep', { input: 0 }, 'success'],
  ];
  const outcomeOn = async (server, name, body) => {
    const { status, json } = await server.call(name, body);
    const { executionId, durationMs, usage, ...meta } = json.meta;
    const record = await server.api('GET', `/v1/executions/${executionId}/record`);
    const events = record.json.events.map(({ type }) => type).filter((type) => type !== 'run.assigned');
    const all = JSON.stringify({ ...json, meta, http: status, requests: usage.requests, events: events.sort() });
    return JSON.parse(
      all
        .replaceAll(executionId, '')
        .replace(/approve [\w-]+/g, '')
        .replace(/\/[^"]*policy\.json/g, ''),
    );
  };
  for (const [name, body, code] of calls) {
    const remote = await outcomeOn(fleet, name, body);
    assert.equal(codeOf(remote), code, name);
    assert.deepEqual(remote, await outcomeOn(local, name, body), name);
  }
});

fleetTest("output that is left in a worker's temp folder gets a warning", async () => {
  const { meta } = await (await getFleet()).exec('temp');
  assert.match(meta.warnings.join(), /wrote "\/tmp\/report.txt" outside the working directory/);
});

fleetTest('many denials of one kind do not hide a denial of another kind', async () => {
  const { meta } = await (await getFleet()).exec('denied', { input: forbidden.url });
  assert.deepEqual(
    meta.denials.map(({ kind }) => kind),
    ['file', 'network'],
  );
});

fleetTest("a call's events name its worker, and arrive while it runs", async () => {
  const fleet = await getFleet();
  const before = gate.held.length;
  const accepted = await fleet.exec('get', { input: gate.input, wait: false });
  await gate.runs(before + 1);
  await until(async () => (await fleet.eventsOf(accepted)).some(({ type }) => type === 'network.request'));
  assert.deepEqual(await fleet.workersOf(accepted), ['a']);
  gate.held.at(-1).end('done');
  const path = `/v1/executions/${accepted.meta.executionId}`;
  assert.equal(await until(async () => (await fleet.api('GET', path)).json.data), 'done');
  await until(() => fleet.workers.get('a').logs.some((line) => line.includes(accepted.meta.executionId)));
});

fleetTest('files go to the worker, and only what changed comes back', async () => {
  const { api, exec } = await getFleet();
  const given = { 'big.bin': randomBytes(20 * 2 ** 20), 'changed.txt': 'a', 'gone.txt': 'b', 'same.txt': 'c' };
  const files = [];
  for (const [name, body] of Object.entries(given))
    files.push((await api('POST', `/v1/files?name=${name}`, { body })).json.file);
  const { meta, error } = await exec('files', { files });
  assert.equal(error, null);
  assert.deepEqual(
    meta.files.map(({ path }) => path),
    ['changed.txt', 'out/copy.bin', 'out/none'],
  );
  assert.match(meta.warnings.join(), /removed its copy of 1 of your files.*gone\.txt/);
  assert.ok((await api('GET', `${meta.outDir}/out/copy.bin`)).bytes.equals(given['big.bin']));
  assert.equal((await api('GET', `${meta.outDir}/changed.txt`)).text, 'a!');
});

fleetTest("a persistent HOME and a task's working directory are stored on the server", async () => {
  const { exec } = await getFleet();
  for (const body of [{ input: 'home' }, { input: 'task', taskId: 't' }]) {
    const counts = [];
    for (let call = 0; call < 4; call++) counts.push((await exec('count', body)).data);
    assert.deepEqual(counts, ['+', '++', '+++', '+']);
  }
});

fleetTest('nested calls do not deadlock a worker with one slot', async () => {
  const { exec } = await getFleet();
  const all = await Promise.all([0, 10, 20].map((input) => exec('deep', { input })));
  assert.deepEqual(
    all.map(({ data }) => data),
    [4, 14, 24],
  );
});

fleetTest('canceling stops a running call, its nested calls, and a queued call', async () => {
  const fleet = await getFleet();
  const before = gate.held.length;
  const running = await fleet.exec('caller', { input: ['get', gate.input], wait: false });
  await gate.runs(before + 1);
  const queued = await fleet.exec('get', { input: gate.input, wait: false });
  await until(async () => (await fleet.gauge('calls_waiting')) === 1);

  const endings = [];
  for (const { meta } of [queued, running]) {
    const path = `/v1/executions/${meta.executionId}`;
    await fleet.api('DELETE', path);
    const { json } = await until(() => fleet.api('GET', path).then((answer) => answer.json.error && answer));
    endings.push([json.error.code, json.meta.attempts]);
  }
  assert.deepEqual(endings, [
    ['CANCELED', 0],
    ['CANCELED', 1],
  ]);
  await until(() => gate.held.at(-1).closed);
  assert.equal((await fleet.exec('echo', { input: 1 })).data, 1);
  assert.equal(gate.held.length, before + 1);
});

fleetTest('nothing goes to a worker before it is approved', async () => {
  const fleet = await getFleet();
  const held = await fleet.exec('write', { input: 2 });
  assert.deepEqual([codeOf(held), await fleet.workersOf(held)], ['APPROVAL_REQUIRED', []]);
  const { approvalId } = held.error.details;
  await fleet.api('POST', `/v1/approvals/${approvalId}/approve`, { token: fleet.tokens.approver, body: {} });
  assert.equal((await fleet.exec('write', { input: 2 })).data, 2);
});

fleetTest('a worker fetches a skill once, and again when its digest changes', async () => {
  const fleet = await getFleet();
  const client = fleet.client();
  const traffic = async () => Number(/total_net_input_bytes:(\d+)/.exec(await client.info('stats'))[1]);
  const countTransfers = async (calls) => {
    const before = await traffic();
    for (const { data } of await Promise.all(calls.map((input) => fleet.exec('echo', { input }))))
      assert.equal(data, 5);
    return Math.floor(((await traffic()) - before) / 2 ** 22);
  };
  const ballast = join(fleet.home, 'echo/ballast');
  writeFileSync(ballast, randomBytes(2 ** 22));
  assert.ok((await countTransfers([5])) > 0);
  assert.equal(await countTransfers([5, 5, 5]), 0);
  writeFileSync(ballast, randomBytes(2 ** 22));
  assert.ok((await countTransfers([5])) > 0);
  rmSync(ballast);
});

fleetTest("a worker resolves the manifest's name and the server's path in a command", async (own) => {
  const skills = { folder: { name: 'demo', files: { 'scripts/a.sh': 'printf a' } } };
  const env = { DOCKER_HOST: 'unix:///no-engine/docker.sock' };
  const native = await startFleet(own, skills, {
    env,
    policy: { commands: 'allow' },
    worker: { args: ['--backend', 'native'] },
  });
  const command = `skills/demo/scripts/a.sh; ${native.home}/folder/scripts/a.sh`;
  const { error, data } = await native.exec('demo', { command });
  assert.deepEqual([error, data], [null, 'aa']);
});
