/** Tests the types of a tool's arguments, and inputs that a client sends as JSON text. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { serving } from '../mcp/support.js';
import { ECHO } from '../support/catalog.js';
import { folder } from '../support/sandbox.js';

const LOOSE = {
  color: { enum: ['red', 'blue'] },
  id: { anyOf: [{ type: 'string' }, { type: 'integer' }] },
  filter: { properties: { limit: { minimum: 1 } } },
  anything: { description: 'Whatever it is' },
  always: true,
};
const { client, call } = await serving(
  {
    bare: ECHO,
    text: { parameters: { type: 'string' } },
    list: { parameters: { type: 'array' } },
    either: { parameters: { anyOf: [{ type: 'string' }, { type: 'object' }] } },
    loose: { parameters: { type: 'object', properties: LOOSE } },
  },
  { flags: ['--files', folder()], policy: { tasks: { steps: 100 } } },
);

test('every property of every tool has a type', async () => {
  const { tools } = await client.listTools();
  const untyped = ({ properties = {} }) =>
    Object.entries(properties).flatMap(([name, schema]) => (schema.type ? untyped(schema) : name));
  assert.deepEqual([tools.length, tools.flatMap(({ inputSchema }) => untyped(inputSchema))], [9, []]);
  const { color, id, filter } = tools.find(({ name }) => name === 'loose').inputSchema.properties;
  const types = [color, id, filter, filter.properties.limit].map(({ type }) => type);
  assert.deepEqual(types, ['string', 'string', 'object', 'number']);
});

for (const [way, run] of Object.entries({
  "a skill's own tool": (skill, args) => call(skill, args),
  run_skill: (skill, args) => call('run_skill', { skill, ...args }),
})) {
  test(`${way}: with no schema, the text of an object is the object, and other text stays text`, async () => {
    assert.deepEqual((await run('bare', { input: '{"a":1}' })).data, { a: 1 });
    for (const input of ['42', 'true', 'null', '"quoted"', '[draft] title', '{name}, hello'])
      assert.equal((await run('bare', { input })).data, input);
  });

  test(`${way}: broken or ambiguous text is refused`, async () => {
    for (const args of [
      { input: '{"a":1' },
      { input: '[1]' },
      { input: { a: 1 }, inputJson: '2' },
      { inputJson: 'a' },
    ]) {
      const { error, meta } = await run('bare', args);
      assert.deepEqual([error?.code, meta.attempts], ['INVALID_INPUT', 0], JSON.stringify(args));
    }
  });

  test(`${way}: inputJson carries any value`, async () => {
    for (const value of [[1], 7, '{"a":1}', '[1]'])
      assert.deepEqual((await run('bare', { inputJson: JSON.stringify(value) })).data, value);
  });

  test(`${way}: text is parsed only where the schema takes no string`, async () => {
    for (const skill of ['text', 'either']) assert.equal((await run(skill, { input: '{"a":1}' })).data, '{"a":1}');
    assert.deepEqual((await run('list', { input: '[1]' })).data, [1]);
  });
}
