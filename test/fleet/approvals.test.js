/** Tests that an approval is consumed only when a worker really starts the skill. */
import assert from 'node:assert/strict';
import { codeOf } from '../support/catalog.js';
import { fleetTest, GATE_CLIENT, startFleet, startGate } from '../support/fleet.js';
import { until } from '../support/sandbox.js';

const MAIL = { tier: 'write' };

/** Requests a call of `mail`, and approves it. */
async function approved({ exec, api, tokens }) {
  const { approvalId } = (await exec('mail')).error.details;
  const [path, token] = [`/v1/approvals/${approvalId}`, tokens.approver];
  await api('POST', `${path}/approve`, { token, body: {} });
  return {
    state: async () => (await api('GET', path, { token })).json.state,
    deny: () => api('POST', `${path}/deny`, { token, body: {} }),
  };
}

fleetTest('an approval is not consumed when a worker lacks a secret or Redis is full', async (own) => {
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

fleetTest('a call that is denied while it is queued never starts', async (own) => {
  const gate = await startGate();
  const fleet = await startFleet(
    own,
    {
      gated: GATE_CLIENT,
      mail: { ...MAIL, code: `export default async () => (await fetch('${gate.input.url}')).text()` },
    },
    { policy: { network: { allow: [gate.host] } }, worker: { args: ['--backend', 'isolate', '--workers', '1'] } },
  );
  const { deny, state } = await approved(fleet);
  const busy = fleet.exec('gated', { input: gate.input });
  await gate.runs(1);
  const waiting = fleet.exec('mail');
  await until(async () => (await fleet.gauge('calls_waiting')) === 1);
  await deny();
  gate.held[0].end('done');
  await busy;
  const { error, meta } = await waiting;
  assert.deepEqual([error.code, meta.attempts, gate.held.length, await state()], ['APPROVAL_DENIED', 0, 1, 'denied']);
});
