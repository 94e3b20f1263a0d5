/** Tests questions about hosts from a worker. A server only queues them, so the pause is tested with a library runtime. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { joinAsServer } from '../../src/fleet/server/fleet.ts';
import { HostQuestionRelay } from '../../src/fleet/server/host-questions.ts';
import { readFleetSettings } from '../../src/fleet/settings.ts';
import { Runtime } from '../../src/runtime/runtime.ts';
import { TIMEOUT } from '../support/deadlines.js';
import { fleetTest, KEY, startFleet } from '../support/fleet.js';
import { effective } from '../support/policy.js';
import { ASK, FETCH_ALL, servePublicHosts } from '../support/public-hosts.js';
import { folder, until } from '../support/sandbox.js';

const SKILLS = {
  get: FETCH_ALL,
  outer: 'export default async (input, ctx) => (await ctx.call("get", input)).data',
  impatient: `export default async () => {
    fetch('http://slow.test/').catch(() => {});
    await fetch('http://gate.test/');
    throw new Error('timed out');
  }`,
};
const LOG_DEADLINES = `import { watchDeadlines } from '${import.meta.resolve('../support/deadlines.js')}';
  watchDeadlines((count) => console.error('deadlines:', count));`;
const input = { urls: ['http://a.test/x'] };

fleetTest(
  "a worker's question is queued or asked on the server, and the wait pauses the workers' clocks",
  async (own) => {
    const { env } = await servePublicHosts();
    env.NODE_OPTIONS = `--import=data:text/javascript,${encodeURIComponent(LOG_DEADLINES)}`;
    const policy = { network: { ...ASK, allow: ['gate.test'] }, calls: { allow: ['get'] } };
    const { exec, api, tokens, redis, home, workers } = await startFleet(own, SKILLS, { policy, worker: { env } });
    const { approvalId } = (await exec('get', { input })).error.details;
    await api('POST', `/v1/approvals/${approvalId}/approve`, { token: tokens.approver, body: {} });
    assert.deepEqual((await exec('get', { input })).data, ['ok']);

    await using runner = await joinAsServer(readFleetSettings(redis.url, { SANDBOX_FLEET_KEY: KEY }, () => {}));
    const listCounts = () => workers.get('a').logs.flatMap((line) => line.match(/^deadlines: (\d)/)?.[1] ?? []);
    const arePaused = () => listCounts().join('').endsWith('210');
    const onApproval = ({ skill }) =>
      skill === 'get' ? until(arePaused, 'both timeouts to stop').then(() => true) : new Promise(() => {});
    const options = {
      skills: [home],
      state: folder(),
      policy: { ...policy, limits: { timeout: TIMEOUT } },
      onApproval,
    };
    await using runtime = new Runtime(options, { isLongLived: false, runner });
    assert.partialDeepStrictEqual(await runtime.exec('outer', { input }), { error: null, data: ['ok'] });
    assert.match((await runtime.exec('impatient')).error.message, /waits for an answer/);
  },
);

test('a worker cannot have a person asked about a wildcard, a private address or a denied host', async () => {
  const asked = [];
  const broker = { hosts: { ask: ({ name }) => asked.push(name) } };
  const policy = effective({ network: { unlisted: 'ask', deny: ['bad.test'] } });
  const relay = new HostQuestionRelay({ send() {} }, { broker, spec: { policy } });
  for (const name of ['*', '*.a.test', '10.0.0.1', 'bad.test', 'x@a.test', 'a.test'])
    await relay.answer(1, { name, method: 'GET', path: '/' });
  assert.deepEqual(asked, ['a.test']);
});
