/** Tests the checks that the soak test applies to each call. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { outputsOf, projectOf } from '../../scripts/soak/files.ts';
import { Ledger } from '../../scripts/soak/ledger.ts';

const [MARK, OTHER] = ['mark-0000000000000000', 'mark-1111111111111111'];

function brokenBy({ envelopes = 1, effects = 1, records = 1, logs = '', data = MARK, state = 'succeeded' }) {
  const ledger = new Ledger(['the-secret']);
  const envelope = { status: 'success', data, error: null, meta: { executionId: 'a', attempts: 1, logs, files: [] } };
  const record = {
    executionId: 'a',
    parentId: null,
    input: { mark: MARK },
    state,
    envelope,
    events: [{ type: 'call.ended' }],
  };
  for (const _ of Array(envelopes)) ledger.envelope({ side: 'fleet', skill: 'unsafe', mark: MARK }, envelope);
  for (const _ of Array(effects)) ledger.effect(MARK);
  for (const _ of Array(records)) ledger.record(record);
  ledger.close();
  return [...ledger.broken.keys()].join();
}

test('the soak test detects each kind of violation, and reports none for a correct call', () => {
  const cases = [
    [{}, ''],
    [{ envelopes: 2 }, 'envelope'],
    [{ records: 0 }, 'record,twice'],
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

/** A call with an idempotency key, whose server was killed and whose retry was rejected. */
function brokenAfterKill({ skill = 'unsafe', cutOffs = 1, attempts = 1, effects = 0, folders = {} }) {
  const ledger = new Ledger([]);
  const call = { side: 'local', skill, mark: MARK, isKeyed: true };
  const interrupted = (executionId, attempts, details, events) => {
    const envelope = { status: 'error', error: { code: 'INTERRUPTED', details }, meta: { executionId, attempts } };
    return { executionId, parentId: null, input: { mark: MARK }, state: 'failed', envelope, events };
  };
  const records = [
    interrupted('a', attempts, {}, []),
    interrupted('b', 0, { executionId: 'a' }, [{ type: 'call.ended' }]),
  ];
  for (const _ of Array(cutOffs)) ledger.cutOff(call);
  for (const _ of Array(effects)) ledger.effect(MARK);
  ledger.envelope(call, records[1].envelope);
  for (const record of records) ledger.record(record);
  for (const [name, files] of Object.entries(folders)) ledger.folder(name, files);
  ledger.close();
  return [...ledger.broken.keys()].join();
}

test('the soak test checks the record and the files of a call whose server was killed', () => {
  const whole = outputsOf('edit', MARK);
  const { 'rows.txt': rows, ...rest } = whole;
  const cases = [
    [{}, ''],
    [{ effects: 1 }, ''],
    [{ cutOffs: 0 }, 'record'],
    [{ attempts: 0 }, 'key'],
    [{ attempts: 0, effects: 1 }, 'twice,key'],
    [{ skill: 'edit', folders: { a: whole } }, ''],
    [{ skill: 'edit', folders: { a: rest } }, 'files'],
    [{ skill: 'edit', folders: { a: { ...rest, 'rows.txt': rows.slice(1) } } }, 'files'],
    [{ skill: 'edit', folders: { '.staging': {} } }, 'files'],
  ];
  for (const [change, expected] of cases) assert.equal(brokenAfterKill(change), expected, Object.keys(change).join());
});

test('the soak test detects a workspace that is partly changed, or that disagrees with its envelope', () => {
  const [before, after] = [projectOf(MARK), projectOf(MARK, true)];
  const [success, canceled] = [{ status: 'success' }, { error: { code: 'CANCELED' } }];
  for (const [signal, envelope, files, expected] of [
    [undefined, success, after, ''],
    [undefined, success, before, 'workspace'],
    [undefined, success, { ...after, '.env': '' }, 'workspace'],
    [undefined, undefined, after, 'answer'],
    ['SIGINT', canceled, before, ''],
    ['SIGINT', canceled, after, 'workspace'],
    ['SIGKILL', undefined, after, ''],
    ['SIGKILL', undefined, { ...after, ...before }, 'workspace'],
  ]) {
    const ledger = new Ledger([]);
    ledger.workspace({ backend: 'native', mark: MARK, signal }, envelope, files);
    assert.equal([...ledger.broken.keys()].join(), expected);
  }
});
