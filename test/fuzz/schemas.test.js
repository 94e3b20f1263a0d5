/** Fuzzes the handling of a manifest's schemas (for models, reviews and validation), and a model's tool calls. */
import assert from 'node:assert/strict';
import { Ajv2020 } from 'ajv/dist/2020.js';
import * as fc from 'fast-check';
import { check } from '../../sandboxes/isolate/checker/check.ts';
import { toPortableSchema } from '../../src/agent/portable-schema.ts';
import { simplifySchema } from '../../src/agent/tool-schema.ts';
import { workerMessage } from '../../src/backends/isolate/protocol.ts';
import { sampleFromSchema } from '../../src/review/observed/schema-sample.ts';
import { isMap } from '../../src/skill/manifest-parser.ts';
import { assertPortable } from '../agent/support.js';
import '../support/engine.js';
import { folder, openSandbox } from '../support/sandbox.js';
import { among, asJson, mutated, oddPath, reshaped, words } from './generators.js';
import { fuzz } from './support.js';

const SCHEMA = {
  type: 'object',
  properties: {
    url: { type: 'string', format: 'uri', minLength: 1, description: 'A page' },
    tags: { type: 'array', items: { $ref: '#/$defs/tag' }, minItems: 2 },
    count: { anyOf: [{ type: 'integer', minimum: 2 }, { const: 'all' }], default: 2 },
  },
  required: ['url', 'tags'],
  $defs: { tag: { type: 'object', properties: { name: { enum: ['a', 'b'] } } } },
};
const KEYWORDS =
  words(`type properties items required default enum const format pattern oneOf allOf additionalProperties
  $ref # #/properties/tags #/__proto__ #/constructor $schema object array string null`);
const schemas = reshaped([SCHEMA], KEYWORDS).filter(isMap);
const ajv = new Ajv2020();

fuzz(
  'the schema that a model is shown',
  'it is valid, small, and holds no reference or pattern',
  1500,
  schemas,
  (schema) => {
    const shown = simplifySchema(schema);
    assert.ok(ajv.validateSchema(shown), ajv.errorsText());
    assert.ok(JSON.stringify(shown).length <= 8192);
    assert.doesNotMatch(JSON.stringify(shown), /"(\$ref|pattern)":"/);
    assertPortable(toPortableSchema(shown));
    return shown.properties;
  },
);

fuzz("a review's sample input", 'any schema gives a small JSON value', 1500, schemas, (schema) => {
  const sample = sampleFromSchema(schema);
  assert.ok(JSON.stringify(sample).length < 2 ** 21);
  return sample?.tags;
});

const INPUT = { url: 'https://a.test/', tags: [{ name: 'a' }, {}], count: 3 };
const inputs = asJson(reshaped([INPUT], words('url URL tags name count all')));

fuzz(
  'the checker',
  'with a usable schema, any value gets a verdict that the host accepts',
  200,
  fc.tuple(asJson(schemas), inputs),
  ([schema, json]) => {
    let answer;
    try {
      answer = check('input', schema, json);
    } catch (error) {
      // The worker attributes an exception to the schema. That is right only for a wrong default, or if the simplest
      // value triggers it too.
      if (!(error instanceof RangeError) && !error.message.startsWith('the default of'))
        assert.throws(() => check('input', schema, 'null'), undefined, error.stack);
      return false;
    }
    const [outcome, filled] = JSON.parse(answer);
    workerMessage.parse({ op: 'end', outcome });
    assert.equal(outcome.total === 0, filled !== undefined && JSON.parse(filled) !== undefined);
    return true;
  },
);

const skills = folder({
  'echo/skill.yaml': 'name: echo\ndescription: Gives its input back\nparameters: {a: number}',
  'echo/index.js': 'export default (input) => input',
});
const files = folder({ 'shared/a': 'a', outside: 'not for a model' });
const sandbox = await openSandbox({ skills: [skills], state: folder() });
const [direct, indirect] = [30, 0].map((maxTools) => sandbox.tools({ maxTools, files: `${files}/shared` }));
const CALLS = [
  [direct, 'echo', { a: 1 }],
  [indirect, 'run_skill', { skill: 'echo', input: { a: 1 }, files: ['a'] }],
  [indirect, 'read_skill', { skill: 'echo', file: 'index.js', offset: 0 }],
  [indirect, 'search_skills', { query: 'input', limit: 1 }],
];
const VENDORS = [
  (name, input) => ({ type: 'tool_use', id: 'a', name, input }),
  (name, input) => ({ type: 'function_call', call_id: 'a', name, arguments: JSON.stringify(input) }),
  (name, input) => ({ type: 'function', id: 'a', function: { name, arguments: JSON.stringify(input) } }),
];
const FIELDS = words('skill input args stdin files file offset reference approval namespace ../outside ../../outside');
const toolCalls = fc.oneof(
  ...CALLS.map(([, name, input], index) => {
    const given = fc.oneof(
      reshaped([input], FIELDS),
      oddPath.map((path) => ('files' in input ? { ...input, files: [path] } : input)),
    );
    const call = fc.tuple(among(...VENDORS), given).map(([wrap, args]) => wrap(name, args));
    const cut = mutated([JSON.stringify(input)]).map((text) => ({ type: 'function_call', name, arguments: text }));
    return fc.tuple(among(index), fc.oneof(call, call, reshaped(call, ['id', 'call_id']), cut));
  }),
);

fuzz(
  "a model's tool calls",
  'each is answered, with no path or file of the host',
  250,
  toolCalls,
  async ([index, call]) => {
    const reply = await CALLS[index][0]
      .call(call)
      .catch((error) => assert.equal(error.message, 'The argument is not a tool call.'));
    if (!reply) return false;
    const text = reply.content ?? reply.output;
    const { error } = JSON.parse(text);
    assert.notEqual(error?.code, 'INTERNAL', text);
    for (const hidden of [skills, files, 'not for a model']) assert.ok(!text.includes(hidden), text);
    return !error;
  },
);
