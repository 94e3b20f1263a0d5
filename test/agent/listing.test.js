import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { Ajv2020 } from 'ajv/dist/2020.js';
import * as fc from 'fast-check';
import { toPortableSchema } from '../../src/agent/portable-schema.ts';
import { BUILT_IN_TOOLS, toToolName } from '../../src/agent/tool-names.ts';
import { simplifySchema } from '../../src/agent/tool-schema.ts';
import { codeOf, ECHO, namesOf, spy } from '../support/catalog.js';
import { policyFile } from '../support/policy.js';
import { folder, ROOT } from '../support/sandbox.js';
import { assertPortable, openToolbox, skillTools } from './support.js';

const ID = { type: 'object', properties: { id: { type: 'string' } }, required: ['id'] };

test("a skill's tool has the skill's schema, triggers and do-not-use notes", async () => {
  const manifest = { description: 'An order.', triggers: ['where is it'], do_not_use_when: 'refunds', parameters: ID };
  const { toolbox } = openToolbox({ 'orders.status': manifest });
  const [tool, ...others] = await toolbox.list();
  assert.equal(tool.name, 'orders__status');
  assert.equal(tool.description, 'An order. Use for: where is it. Do not use for: refunds.');
  assert.deepEqual(tool.inputSchema, ID);
  assert.deepEqual(namesOf(others), BUILT_IN_TOOLS);
  assert.deepEqual((await toolbox.call(tool.name, { id: '7' })).data, { id: '7' });
  assert.equal(codeOf(await toolbox.call(tool.name, {})), 'INVALID_INPUT');
});

test('a schema that is missing, not an object, or has branches is wrapped in an `input` argument', async () => {
  const { toolbox } = openToolbox({
    list: { parameters: { type: 'array' } },
    either: { parameters: { oneOf: [ID, { type: 'object', properties: { n: { type: 'number' } } }] } },
    cat: 'console.log(process.argv[2] + require("fs").readFileSync(0))',
  });
  const { list, either, cat } = await skillTools(toolbox);
  assert.partialDeepStrictEqual(list.inputSchema.properties, { input: { type: 'array' } });
  assert.deepEqual(Object.keys(either.inputSchema), ['type', 'properties', 'required']);
  assert.deepEqual(Object.keys(cat.inputSchema.properties), ['input', 'inputJson', 'args', 'stdin']);
  assert.deepEqual((await toolbox.call('list', { input: [1] })).data, [1]);
  assert.deepEqual((await toolbox.call('either', { input: { n: 1 } })).data, { n: 1 });
  assert.equal((await toolbox.call('cat', { args: ['a'], stdin: 'b' })).data, 'ab\n');
});

test('every tool name is valid, and maps to the same skill whatever else is in the catalog', async () => {
  const longer = (names) =>
    names.flatMap((name) => ['', 'a', '.', '_', '-', 'x'.repeat(21), 'é', '天', ':b'].map((end) => name + end));
  const all = [...new Set(longer(longer(longer(['a', '1', '气', ...BUILT_IN_TOOLS]))))];
  const tools = all.map(toToolName);
  assert.equal(new Set([...tools, ...BUILT_IN_TOOLS]).size, all.length + BUILT_IN_TOOLS.length);
  for (const tool of tools)
    assert.match(`mcp__skill-sandbox__${tool}`, /^mcp__skill-sandbox__[a-zA-Z][\w-]*$(?<!.{65})/);
  assert.equal(toToolName('x'.repeat(44)), 'x'.repeat(44));
  assert.match(
    ['résumé', 'team:pdf', '3d.view'].map(toToolName).join(),
    /^S_resume_\w+,S_pdf_team_\w+,S_3d__view_\w+$/,
  );

  const { toolbox, sandbox } = openToolbox({});
  const first = sandbox.catalog.register({ name: 'a.b', run: () => 'a.b' });
  for (const name of ['a__b', 'run_skill']) spy(sandbox, name, () => name);
  const before = await skillTools(toolbox);
  for (const { name, skill } of Object.values(before)) assert.equal((await toolbox.call(name, {})).data, skill);
  first[Symbol.dispose]();
  assert.equal(codeOf(await toolbox.call(before['a.b'].name, {})), 'NOT_FOUND');
  assert.equal((await skillTools(toolbox)).a__b.name, before.a__b.name);
});

test('a simplified schema is always valid and small, has no pattern or $ref, and narrows to one that every API accepts', () => {
  const keys = 'type properties items required enum anyOf oneOf allOf $ref pattern minimum maxLength default format';
  const words = fc.constantFrom('object', 'array', '#', '#/properties', '(', 'a b');
  const { schema } = fc.letrec((tie) => ({
    schema: fc.dictionary(fc.constantFrom(...keys.split(' '), 'additionalProperties'), tie('value'), { maxKeys: 5 }),
    value: fc.oneof(
      { maxDepth: 4 },
      words,
      fc.jsonValue({ maxDepth: 1 }),
      tie('schema'),
      fc.array(tie('value'), { maxLength: 3 }),
    ),
  }));
  const ajv = new Ajv2020();
  fc.assert(
    fc.property(schema, (written) => {
      const shown = simplifySchema(written);
      assert.ok(ajv.validateSchema(shown), ajv.errorsText());
      assert.doesNotMatch(JSON.stringify(shown), /"(\$ref|pattern)":"/);
      assertPortable(toPortableSchema(shown));
    }),
    { numRuns: 1000 },
  );
  const many = (make) => Object.fromEntries(Array.from({ length: 400 }, (_, n) => [`p${n}`, make()]));
  for (const make of [() => ({ $ref: '#' }), () => ({ description: 'x'.repeat(300) })])
    assert.ok(JSON.stringify(simplifySchema({ type: 'object', properties: many(make) })).length <= 8192);
});

test('$refs are inlined, and patterns and unsupported property names move into the description', async () => {
  const properties = { id: { $ref: '#/$defs/id' }, 城市: { type: 'string' } };
  const $defs = { id: { type: 'string', pattern: '^\\d+$' } };
  const { toolbox } = openToolbox({ a: { parameters: { type: 'object', properties, required: ['城市'], $defs } } });
  assert.deepEqual((await skillTools(toolbox)).a.inputSchema, {
    type: 'object',
    description: 'Further properties: {"城市":{"type":"string","required":true}}',
    properties: { id: { type: 'string', description: 'Pattern: ^\\d+$' } },
  });
  assert.equal(codeOf(await toolbox.call('a', { 城市: '京', id: '1' })), 'success');
  assert.equal(codeOf(await toolbox.call('a', { 城市: '京', id: 'x' })), 'INVALID_INPUT');
});

test('a tool shows one type for each value, describes the rest, and still takes all that the real schema allows', async () => {
  const also = (what) => `Also takes: ${what} (if that is refused here, use run_skill).`;
  const shape = (kind, size) => ({
    properties: { kind: { const: kind }, [size]: { type: 'number' } },
    required: ['kind', size],
  });
  const cases = {
    optional: [{ anyOf: [{ type: 'string' }, { type: 'null' }], default: null }, { type: 'string' }, null],
    count: [{ anyOf: [{ type: 'integer' }, { const: 'all' }] }, { type: 'integer', description: also('"all"') }, 'all'],
    level: [{ enum: [1, 2] }, { type: 'number', description: 'One of: 1, 2.' }, 2],
    mode: [{ oneOf: [{ const: 'a' }, { const: 'b' }] }, { type: 'string', enum: ['a', 'b'] }, 'b'],
    url: [{ type: 'string', format: 'uri' }, { type: 'string', description: 'Format: uri.' }, 'https://a.test/'],
    ratio: [
      { type: 'number', exclusiveMinimum: 0, maximum: 1 },
      { type: 'number', description: 'Greater than 0.', maximum: 1 },
      1,
    ],
    tags: [
      { type: ['string', 'array'], items: { type: 'string' } },
      { type: 'array', description: also('string'), items: { type: 'string' } },
      '[1]',
    ],
    point: [
      { type: 'array', prefixItems: [{ type: 'number' }, { type: 'number' }] },
      { type: 'array', items: { type: 'number' } },
      [1, 2],
    ],
    anything: [{}, { type: 'object', description: also('any JSON value') }, [1]],
    both: [{ allOf: [ID, { required: ['other'] }] }, { ...ID, description: 'Requires: other.' }, { id: '1', other: 2 }],
    shape: [
      { oneOf: [shape('circle', 'radius'), shape('square', 'side')] },
      {
        type: 'object',
        properties: {
          kind: { type: 'string', enum: ['circle', 'square'] },
          radius: { type: 'number' },
          side: { type: 'number' },
        },
        required: ['kind'],
      },
      { kind: 'square', side: 1 },
    ],
  };
  const [properties, shown, input] = [0, 1, 2].map((column) =>
    Object.fromEntries(Object.entries(cases).map(([name, row]) => [name, row[column]])),
  );
  const { toolbox } = openToolbox({ a: { parameters: { type: 'object', properties } } });
  assert.deepEqual((await skillTools(toolbox)).a.inputSchema.properties, shown);
  for (const { inputSchema } of await toolbox.list()) assertPortable(inputSchema);
  assert.deepEqual((await toolbox.call('a', input)).data, input);
  for (const wrong of [{ level: 3 }, { ratio: 0 }, { shape: { kind: 'circle', side: 1 } }])
    assert.equal(codeOf(await toolbox.call('a', wrong)), 'INVALID_INPUT');
});

test('a schema that is shortened to its first level keeps the types of items and of optional values', () => {
  const wide = { properties: Object.fromEntries(Array.from({ length: 400 }, (_, n) => [`p${n}`, { type: 'string' }])) };
  const grid = { type: 'array', items: { type: 'array', items: { type: 'number' } } };
  const properties = { wide, grid, count: { anyOf: [{ type: 'integer' }, { type: 'null' }] } };
  const shown = toPortableSchema(simplifySchema({ type: 'object', properties })).properties;
  assert.deepEqual([shown.wide.properties, shown.grid, shown.count], [undefined, grid, { type: 'integer' }]);
});

test('a skill with a long name has a short tool name, whose description gives the full one', async () => {
  const name = 'a'.repeat(64);
  const { toolbox } = openToolbox({ [name]: ECHO });
  const [tool] = await toolbox.list();
  assert.deepEqual([tool.name.length, tool.description.endsWith(`This is the skill ${name}.`)], [44, true]);
  for (const called of [tool.name, name]) assert.equal((await toolbox.call(called, { input: 1 })).data, 1);
});

test('a tool description is one line of limited length without invisible characters, and keeps its usage notes', async () => {
  const description = `A\n\nB\u001b[2J\u202e\u{e0041}${'x'.repeat(50_000)}`;
  const { a } = await skillTools(openToolbox({ a: { description, do_not_use_when: 'ever' } }).toolbox);
  assert.match(a.description, /^A B\[2Jx+… Do not use for: ever\.$/);
  assert.equal(a.description.length, 1024);
});

test('a tool is marked read-only only if the policy explicitly sets the read tier for it', async () => {
  const readOnly = async (policy, skill = { tier: 'read' }) =>
    (await skillTools(openToolbox({ a: skill }, { policy }).toolbox)).a.annotations.readOnlyHint;
  const pinned = (home) => ({ skills: [{ source: home, tier: 'read' }] });
  const byName = { skills: [{ match: 'a', tier: 'read' }] };
  const elsewhere = { skills: [{ source: folder(), tier: 'read' }] };
  const presets = ['strict', 'standard', join(ROOT, 'policies/strict.yaml'), { extends: 'permissive' }];
  for (const policy of [...presets, byName, elsewhere])
    assert.equal(await readOnly(policy), false, JSON.stringify(policy));
  for (const policy of [policyFile('tier: read'), pinned]) {
    assert.equal(await readOnly(policy), true);
    assert.equal(await readOnly(policy, { tier: 'write' }), false);
  }
  const { digest } = await recordOfEcho();
  assert.equal(await readOnly({ skills: [{ digest, tier: 'read' }] }, ECHO), true);
  assert.equal(await readOnly({ skills: [{ digest, tier: 'read' }] }, `${ECHO};`), false);
});

async function recordOfEcho() {
  const { toolbox, sandbox } = openToolbox({ a: ECHO });
  return sandbox.executions.show((await toolbox.call('a', {})).meta.executionId);
}

test('annotations follow the effective tier and the network', async () => {
  const policy = (home) => ({
    skills: [{ source: join(home, 'b'), tier: 'dangerous', network: { allow: ['a.test'] } }],
  });
  const { a, b } = await skillTools(openToolbox({ a: ECHO, b: ECHO }, { policy }).toolbox);
  assert.deepEqual([a.annotations.destructiveHint, a.annotations.openWorldHint], [false, false]);
  assert.deepEqual([b.annotations.destructiveHint, b.annotations.openWorldHint], [true, true]);
});

test('a thousand skills are listed as four tools and their namespaces', async (t) => {
  const files = Array.from({ length: 1000 }, (_, n) => [`team${n % 20}.job${n}.js`, ECHO]);
  const { toolbox } = openToolbox(folder(Object.fromEntries(files)));
  const tools = await toolbox.list();
  assert.deepEqual(namesOf(tools), BUILT_IN_TOOLS);
  assert.match(tools[0].description, /1000\. Namespaces: team0, .*team19/);
  const { length } = JSON.stringify(tools.map(({ skill, annotations, ...shown }) => shown));
  t.diagnostic(`${length} characters`);
  assert.ok(length < 1600);
  assert.equal((await toolbox.call('search_skills', { query: 'job777' })).data.skills[0].name, 'team17.job777');
  assert.equal((await toolbox.call('search_skills', { namespace: 'team3', limit: 50 })).data.skills.length, 50);
  const search = async (limit) => (await toolbox.call('search_skills', { namespace: 'team3', limit })).data;
  assert.partialDeepStrictEqual(await search(49), {
    hasMore: true,
    note: 'More than 49 skills match. Use other words, or a higher limit.',
  });
  assert.deepEqual(Object.keys(await search(50)), ['skills']);
  assert.equal((await toolbox.call('team17__job777', { input: 1 })).data, 1);
});
