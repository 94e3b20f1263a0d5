import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Ledger } from '../../scripts/soak/ledger.ts';

const [MARK, OTHER] = ['mark-0000000000000000', 'mark-1111111111111111'];

function brokenBy({ envelopes = 1, effects = 1, records = 1, logs = '', data = MARK, state = 'succeeded' }) {
  const ledger = new Ledger(['the-secret']);
  const envelope = { status: 'success', data, error: null, meta: { executionId: 'a', attempts: 1, logs } };
  const record = { executionId: 'a', parentId: null, state, envelope, events: [{ type: 'call.ended' }] };
  for (const _ of Array(envelopes)) ledger.envelope({ side: 'fleet', skill: 'unsafe', mark: MARK }, envelope);
  for (const _ of Array(effects)) ledger.effect(MARK);
  for (const _ of Array(records)) ledger.record(record);
  ledger.close();
  return [...ledger.broken.keys()].join();
}

test("the soak's ledger finds each kind of broken promise, and none in a good call", () => {
  const cases = [
    [{}, ''],
    [{ envelopes: 2 }, 'envelope'],
    [{ records: 0 }, 'record'],
    [{ records: 2 }, 'record'],
    [{ state: 'running' }, 'record'],
    [{ effects: 2 }, 'twice'],
    [{ effects: 0 }, 'twice'],
    [{ data: 1 }, 'answer'],
    [{ logs: OTHER }, 'data'],
    [{ logs: 'the-secret' }, 'secret'],
  ];
  for (const [change, expected] of cases) assert.equal(brokenBy(change), expected, JSON.stringify(change));
});
