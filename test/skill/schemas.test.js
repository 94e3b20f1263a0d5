/** Tests the validation of a skill's input and result against its schemas. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { openSandbox, skillWith } from '../support/sandbox.js';

const sandbox = await openSandbox();
const call = (parameters, input, options) => sandbox.exec(skillWith({ parameters }), { input, ...options });
const pathsOf = ({ error }) => error.details.problems.map(({ path }) => path).sort();
const object = (properties, more) => ({ type: 'object', properties, ...more });

test('every problem with an input is listed, before any skill code runs', async () => {
  const parameters = object(
    { day: { type: 'string', format: 'date' }, city: { type: 'string', description: 'Where to go' } },
    { required: ['city'] },
  );
  const skill = skillWith({ name: 'trip', parameters }, 'console.log("ran")');
  const envelope = await sandbox.exec(skill, { input: { day: 'tomorrow morning', mood: 'good' } });
  assert.equal(envelope.error.code, 'INVALID_INPUT');
  assert.deepEqual(envelope.error.message.split('\n'), [
    'The input does not fit the parameters of trip:',
    '- "city" is required (string: Where to go)',
    '- "mood" is not a known property; leave it out. The known ones are: day, city',
    '- "day" must be in the format "date", such as 2030-01-31, but it is "tomorrow morning"',
  ]);
  assert.equal(envelope.meta.logs.stdout, '');
});

test("defaults are applied, even without input, and the caller's object is not modified", async () => {
  const parameters = object({ top: { type: 'integer', default: 3 }, sort: object({ by: { default: 'name' } }) });
  const input = { sort: {} };
  assert.deepEqual((await call(parameters, input)).data, { top: 3, sort: { by: 'name' } });
  assert.deepEqual(input, { sort: {} });
  assert.deepEqual((await call(parameters)).data, { top: 3 });
});

test('parameters in the short form are validated like a schema', async () => {
  const parameters = { id: { type: 'string', required: true }, type: { type: 'int', default: 2 }, note: 'Any remark' };
  assert.deepEqual((await call(parameters, { id: 'a', note: 1 })).data, { id: 'a', note: 1, type: 2 });
  assert.deepEqual(pathsOf(await call(parameters, { type: 'x', other: 1 })), ['id', 'other', 'type']);
});

test('JSON Schema drafts 7 and 2020-12 are both supported', async () => {
  const tuples = [
    {
      $schema: 'http://json-schema.org/draft-07/schema#',
      type: 'array',
      items: [{ type: 'string' }],
      additionalItems: false,
    },
    {
      $schema: 'https://json-schema.org/draft/2020-12/schema',
      type: 'array',
      prefixItems: [{ type: 'string' }],
      items: false,
    },
    { type: 'array', prefixItems: [{ $ref: '#/$defs/text' }], items: false, $defs: { text: { type: 'string' } } },
  ];
  for (const schema of tuples) {
    assert.deepEqual((await call(schema, ['a'])).data, ['a']);
    assert.deepEqual(pathsOf(await call(schema, [1, 2])), ['', '[0]']);
  }
});

test('undeclared properties are rejected at any depth, unless the schema allows them', async () => {
  const nested = object({ rows: { type: 'array', items: object({ a: {} }) }, free: { type: 'object' } });
  assert.deepEqual(pathsOf(await call(nested, { rows: [{ a: 1, b: 2 }], free: { any: 1 } })), ['rows[0].b']);
  assert.equal((await call(object({ a: {} }, { additionalProperties: true }), { b: 1 })).status, 'success');
  const composed = { allOf: [object({ a: {} }), { $ref: '#/definitions/b' }], definitions: { b: object({ b: {} }) } };
  assert.equal((await call(composed, { a: 1, b: 1 })).status, 'success');
  assert.deepEqual(pathsOf(await call(composed, { a: 1, c: 1 })), ['c']);
  assert.deepEqual(pathsOf(await call(object({ a: {} }), JSON.parse('{"__proto__": 1}'))), ['__proto__']);
});

test('a skill without parameters accepts any input', async () => {
  for (const input of [null, 0, 'text', [1], { any: true }])
    assert.deepEqual((await call(undefined, input)).data, input);
});

test('a single JSON argument is validated as the input', async () => {
  const parameters = object({ n: { type: 'number' } });
  assert.deepEqual((await call(parameters, undefined, { args: ['{"n": 1}'] })).data, { n: 1 });
  for (const argument of ['{"n": "x"}', '{n: 1}'])
    assert.equal((await call(parameters, undefined, { args: [argument] })).error.code, 'INVALID_INPUT');
});

test('a result is validated if "returns" is a schema, but not if it is prose', async () => {
  const returning = (returns) =>
    sandbox.exec(skillWith({ returns }, 'export default () => ({ total: "3", extra: 1 })'));
  const { error } = await returning(object({ total: { type: 'number' } }));
  assert.equal(error.code, 'INVALID_OUTPUT');
  assert.match(error.message, /"total" must be of type number, but it is "3"$/);
  for (const fitting of [object({ total: { type: 'string' } }), 'The total', { total: 'a number' }])
    assert.equal((await returning(fitting)).status, 'success');
});

test("an invalid schema is the skill's error, and a remote reference is never fetched", async () => {
  const broken = [object({ a: { type: 'txt' } }), object({ a: { pattern: '(' } }), { $ref: 'https://schemas.test/a' }];
  for (const schema of broken) assert.equal((await call(schema, {})).error.code, 'INVALID_SKILL');
});

test("a catastrophic pattern runs under the call's limits, while the host serves other calls", async () => {
  const parameters = object({ text: { type: 'string', pattern: '^(a+)+$' } });
  const order = [];
  const finish = (name) => (envelope) => order.push(name) && envelope;
  const [stuck, other] = await Promise.all([
    call(parameters, { text: `${'a'.repeat(40)}!` }, { limits: { cpu: '2s' } }).then(finish('stuck')),
    call(undefined, 1).then(finish('other')),
  ]);
  assert.deepEqual([stuck.error.code, other.data, order], ['CPU_LIMIT', 1, ['other', 'stuck']]);
  assert.match(stuck.error.message, /^Checking the input/);
});

test('a long list of problems is truncated, with a count of the rest', async () => {
  const { error } = await call({ type: 'array', items: { type: 'string' } }, Array(5000).fill(1));
  assert.equal(error.details.problems.length, 50);
  assert.match(error.message, /and 4950 more$/);
});

test('a parameter may be called "type", and "required: true" works in a full schema too', async () => {
  assert.equal((await call({ type: 'string', query: 'string' }, { type: 'a', query: 'b' })).status, 'success');
  const nested = object({ id: { required: true }, at: object({ x: { required: true }, y: { required: false } }) });
  assert.deepEqual(pathsOf(await call(nested, { at: {} })), ['at.x', 'id']);
});

test('applying a default preserves the digits of a long number', async () => {
  const skill = skillWith({ parameters: { id: 'integer', top: { default: 1 } } }, 'console.log(process.argv[2], "")');
  const { meta } = await sandbox.exec(skill, { args: ['{"id":12345678901234567891}'] });
  assert.equal(meta.logs.stdout, '{"id":12345678901234567891,"top":1} \n');
});

test('a default that does not fit its schema is the fault of the skill, in the calls that rely on it', async () => {
  const parameters = { n: { type: 'integer', default: '5' }, o: object({ by: { enum: ['a'], default: 'b' } }) };
  for (const [input, field] of [
    [{}, 'n'],
    [{ n: 1, o: {} }, 'o.by'],
  ]) {
    const { error } = await call(parameters, input);
    assert.deepEqual([error.code, error.message.includes(`the default of "${field}"`)], ['INVALID_SKILL', true]);
  }
  assert.deepEqual((await call(parameters, { n: 1 })).data, { n: 1 });
  assert.equal((await call(parameters, { n: '5' })).error.code, 'INVALID_INPUT');
});

test('a schema is never taken for the short form because of a rare keyword', async () => {
  const $schema = 'https://json-schema.org/draft/2020-12/schema';
  const schemas = [
    { $schema, type: 'string', contentMediaType: 'application/json', contentSchema: { type: 'object' } },
    { type: 'string', contentSchema: { type: 'object' }, 'x-widget': { type: 'string' } },
    { $schema, type: 'string', description: 'string' },
  ];
  for (const schema of schemas) {
    assert.equal((await call(schema, '{}')).data, '{}');
    assert.equal((await call(schema, {})).error.code, 'INVALID_INPUT');
  }
  assert.deepEqual(pathsOf(await call({ patternProperties: { '^a': { type: 'string' } } }, { ab: 1 })), ['ab']);
});

test('a $ref beside an $id is resolved in that subschema, and an endless one is refused by name', async () => {
  const p = { $id: 'https://a.test/p', $ref: '#/$defs/a', $defs: { a: object({ z: { type: 'integer' } }) } };
  const parameters = object({ p }, { $defs: { a: object({ other: {} }) } });
  assert.deepEqual((await call(parameters, { p: { z: 1 } })).data, { p: { z: 1 } });
  assert.deepEqual(pathsOf(await call(parameters, { p: { z: 'x', other: 1 } })), ['p.other', 'p.z']);
  const { error } = await call({ $id: 'https://a.test/r', $ref: '#' }, {});
  assert.match(`${error.code} ${error.message}`, /^INVALID_SKILL .*"\$ref" leads back to itself/);
});
