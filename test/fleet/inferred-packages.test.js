/** A server infers a call's packages, and a worker installs exactly those that were approved. */
import assert from 'node:assert/strict';
import { serveRegistry } from '../process/registry.js';
import { processTest } from '../support/engine.js';
import { startFleet } from '../support/fleet.js';

processTest('a person is asked about inferred packages only once a worker lacks one', async (_backend, t) => {
  const { env, seen } = await serveRegistry({ python: [{ name: 'humanize', files: { 'humanize.py': 'A = 1' } }] });
  const toSkill = (code) => ({ entry: 'a.py', files: { 'a.py': code } });
  const skills = {
    present: toSkill('import setuptools; print(1)'),
    absent: toSkill('import humanize, greet; print(greet.WORD)'),
  };
  const options = { policy: { install: 'ask' }, worker: { args: [], env } };
  const fleet = await startFleet((stop) => t.after(stop), skills, options);
  assert.equal((await fleet.exec('present')).data, 1);

  const { details } = (await fleet.exec('absent')).error;
  assert.deepEqual([details.downloads, seen.length], [['pip: greet', 'pip: humanize'], 0]);
  await fleet.api('POST', `/v1/approvals/${details.approvalId}/approve`, { token: fleet.tokens.approver, body: {} });
  const envelope = await fleet.exec('absent');
  const installed = (await fleet.eventsOf(envelope)).find(({ type }) => type === 'install.started').packages;
  assert.deepEqual([envelope.data, installed], ['hello\n', details.downloads]);
});
