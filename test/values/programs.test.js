/** Tests how a program's output is parsed, and that schemas are checked against exact numbers. */
import assert from 'node:assert/strict';
import { describe, test as isolateTest } from 'node:test';
import { TEST_BY_BACKEND } from '../support/engine.js';
import { effective, policyFile } from '../support/policy.js';
import { cli, folder, openSandbox, script } from '../support/sandbox.js';

const { rawJSON } = JSON;
const sandbox = await openSandbox();
const PRINT = 'process.stdout.write(process.argv[2])';

for (const [backend, test] of Object.entries(TEST_BY_BACKEND)) {
  describe(backend, () => {
    const print = (text) => sandbox.exec(script(PRINT), { args: [text], backend });

    test('printed numbers keep their digits', async () => {
      const { data } = await print(
        '{"id": 1234567890123456789, "huge": 1e400, "zero": -0.0, "price": 1.50, "whole": 10.0}',
      );
      assert.deepEqual(data, {
        id: rawJSON('1234567890123456789'),
        huge: rawJSON('1e400'),
        zero: -0,
        price: 1.5,
        whole: 10,
      });
    });

    test('a key that is printed twice is an error', async () => {
      const { error } = await print('{"row": {"id": 1, "id": 2}}');
      assert.equal(error.code, 'INVALID_OUTPUT');
      assert.match(error.message, /row\.id appears twice/);
    });

    test('output that is not UTF-8 is an error, unless it is passed through as bytes', async () => {
      const writing = (bytes, rest = '') => script(`process.stdout.write(Buffer.from([${bytes}])); ${rest}`);
      for (const bytes of ['99, 233, 33', '97, 226, 130'])
        assert.match((await sandbox.exec(writing(bytes), { backend })).error.message, /not UTF-8/);
      const split = writing('239, 191', 'process.stdout.write(Buffer.from([189]))');
      assert.equal((await sandbox.exec(split, { backend })).data, '\ufffd');
      assert.equal((await sandbox.exec(writing('233', 'process.exit(3)'), { backend })).error.code, 'SKILL_ERROR');
      assert.partialDeepStrictEqual(await cli(['exec', writing('233'), '--raw', '--backend', backend]), { code: 0 });
    });
  });
}

isolateTest('an argument with half of a surrogate pair is refused', async () => {
  for (const [options, name] of [
    [{ args: ['a', '\ud83d'] }, 'args[1]'],
    [{ stdin: 'a\ude00' }, 'stdin'],
  ])
    assert.ok((await sandbox.exec(script(PRINT), options)).error.message.startsWith(`${name} has a lone surrogate`));
});

const withSchema = (schema, key = 'parameters') =>
  folder({ 'skill.yaml': `${key}: {type: object, properties: {n: ${schema}}}`, 'index.js': PRINT });

isolateTest('a schema is checked against all of the digits', async () => {
  for (const [schema, fitting, unfitting] of [
    ['{maximum: 9007199254740992}', '9007199254740992', '9007199254740993'],
    ['{maximum: 9223372036854775807}', '9223372036854775807', '9223372036854775808'],
    ['{minimum: -9223372036854775808}', '-9223372036854775807', '-9223372036854775809'],
    ['{exclusiveMinimum: 0}', '1e-400', '-0.0'],
    ['{exclusiveMaximum: 1}', '0.99999999999999999999', '1.00000000000000000001'],
    ['{type: integer}', '1e400', '1.00000000000000000001'],
    ['{enum: [1234567890123456789]}', '1234567890123456789', '1234567890123456788'],
    ['{multipleOf: 2}', '9007199254740994', '9007199254740993'],
    ['{multipleOf: 0.01}', '19.99', '19.999'],
    ['{uniqueItems: true}', '[1234567890123456789,1234567890123456788]', '[1e400,10e399]'],
  ]) {
    const skill = withSchema(schema);
    const passed = await sandbox.exec(skill, { args: [`{"n": ${fitting}}`] });
    assert.equal(passed.meta.logs.stdout, `{"n":${fitting}}`, schema);
    const { error } = await sandbox.exec(skill, { args: [`{"n": ${unfitting}}`] });
    assert.equal(error?.code, 'INVALID_INPUT', schema);
    assert.match(error.message, /"n" must/);
    if (!unfitting.startsWith('[')) assert.ok(error.message.endsWith(`but it is ${unfitting}`), error.message);
  }
  const { error } = await sandbox.exec(withSchema('{maximum: 9007199254740992}', 'returns'), {
    input: { n: rawJSON('9007199254740993') },
  });
  assert.equal(error.code, 'INVALID_OUTPUT');
});

isolateTest("a manifest's default keeps its digits", async () => {
  const { data } = await sandbox.exec(withSchema('{type: integer, default: 1234567890123456789}'), { input: {} });
  assert.deepEqual(data, { n: rawJSON('1234567890123456789') });
});

isolateTest("one call's keys do not alter the next one's in a reused worker", async () => {
  const skill = withSchema('{type: object}');
  for (const key of ['\\', '\t']) {
    const input = { n: { '&': 1, [key]: 2 } };
    assert.deepEqual((await sandbox.exec(skill, { input })).data, input);
  }
});

isolateTest("a probe's input in a policy keeps its digits", () => {
  const { health } = effective(policyFile('health: {every: 1m, input: {id: 1234567890123456789}}'));
  assert.equal(JSON.stringify(health.input), '{"id":1234567890123456789}');
});

isolateTest('a whole float such as 10.0 stays a float, unless the schema asks for an integer', async () => {
  for (const [schema, given, received] of [
    ['{type: number, enum: [10]}', '10.0', '10.0'],
    ['{type: integer}', '10.0', '10'],
    ['{type: [integer, "null"]}', '1e2', '100'],
    ['{type: array, prefixItems: [{type: integer}], items: {type: number}}', '[1.0,1.0,1]', '[1,1.0,1]'],
  ]) {
    const { meta } = await sandbox.exec(withSchema(schema), { args: [`{"n": ${given}}`] });
    assert.equal(meta.logs.stdout, `{"n":${received}}`, schema);
  }
  const bare = folder({ 'skill.yaml': 'parameters: {type: integer}', 'index.js': PRINT });
  assert.equal((await sandbox.exec(bare, { args: ['3.0'] })).meta.logs.stdout, '3');
});
