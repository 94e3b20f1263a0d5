import assert from 'node:assert/strict';
import { codeOf } from '../support/catalog.js';
import { fleetTest, GATE_CLIENT, startFleet, startGate } from '../support/fleet.js';
import { until } from '../support/sandbox.js';

const MAIL = { tier: 'write' };

/** Has a call of `mail` approved. */
async function approved({ exec, api, tokens }) {
  const { approvalId } = (await exec('mail')).error.details;
  const [path, token] = [`/v1/approvals/${approvalId}`, tokens.approver];
  await api('POST', `${path}/approve`, { token, body: {} });
  return {
    state: async () => (await api('GET', path, { token })).json.state,
    deny: () => api('POST', `${path}/deny`, { token, body: {} }),
  };
}

fleetTest("an approval outlasts a worker's unset secret and a full Redis", async (own) => {
  const policy = (home) => ({
    secrets: { KEY: { from: 'env:MAIL_KEY', expose: true } },
    skills: [{ source: `${home}/mail`, secrets: ['KEY'] }],
  });
  const fleet = await startFleet(own, { mail: MAIL }, { policy });
  const { state } = await approved(fleet);
  assert.deepEqual([codeOf(await fleet.exec('mail')), await state()], ['INVALID_POLICY', 'approved']);

  await fleet.workers.get('a').stop('SIGTERM');
  await fleet.addWorker('b', { env: { MAIL_KEY: 'a-value-for-the-test' } });
  const client = fleet.client();
  await client.config('SET', 'maxmemory', '1');
  assert.deepEqual([codeOf(await fleet.exec('mail')), await state()], ['BACKEND_UNAVAILABLE', 'approved']);
  await client.config('SET', 'maxmemory', '0');
  assert.deepEqual([codeOf(await fleet.exec('mail')), await state()], ['success', 'spent']);
});

fleetTest('a worker starts no skill whose call was denied while it waited', async (own) => {
  const gate = await startGate();
  const fleet = await startFleet(
    own,
    {
      knock: GATE_CLIENT,
      mail: { ...MAIL, code: `export default async () => (await fetch('${gate.input.url}')).text()` },
    },
    { policy: { network: { allow: [gate.host] } }, worker: { args: ['--backend', 'isolate', '--workers', '1'] } },
  );
  const { deny, state } = await approved(fleet);
  const busy = fleet.exec('knock', { input: gate.input });
  await gate.runs(1);
  const waiting = fleet.exec('mail');
  await until(async () => (await fleet.gauge('calls_waiting')) === 1);
  await deny();
  gate.held[0].end('done');
  await busy;
  const { error, meta } = await waiting;
  assert.deepEqual([error.code, meta.attempts, gate.held.length, await state()], ['APPROVAL_DENIED', 0, 1, 'denied']);
});
