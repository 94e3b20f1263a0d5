/**
 * `node doomed-host.js STATE SKILLS LEDGER FIRST` makes calls until it is killed. Each run of a skill adds a line to
 * the ledger, and each envelope is acknowledged on stdout. If FIRST is `approve`, it only approves the calls.
 */
import { appendFileSync, writeSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { createSandbox } from '../../dist/index.js';

const [state, skills, ledger, first] = process.argv.slice(2);
const sandbox = await createSandbox({ state, skills: [skills] });
async function run(input) {
  appendFileSync(ledger, `${input}\n`);
  await setTimeout(Math.random() * 4);
  return input;
}
sandbox.catalog.register({ name: 'pay', tier: 'write', run });
sandbox.catalog.register({ name: 'once', run });

async function acknowledged(name, input, options) {
  const { error, data, meta } = await sandbox.exec(name, { input, ...options });
  writeSync(1, `${JSON.stringify({ id: meta.executionId, code: error?.code ?? null, data })}\n`);
}

if (first === 'approve') {
  for (let n = 0; n < 300; n++)
    await sandbox.approvals.approve((await sandbox.exec('pay', { input: `pay ${n}` })).error.details.approvalId);
  await sandbox.close();
  process.exit();
}

// Begin with the calls during which the previous host was killed. A second host is making the same calls.
await acknowledged('echo', 0);
for (let n = Number(first); ; n++)
  await Promise.all([
    acknowledged('pay', `pay ${n}`),
    acknowledged('once', `once ${n}`, { idempotencyKey: `k${n}` }),
    acknowledged('echo', n),
  ]);
