/** Tests that a function's input and result are handled in the same way on every backend. */
import assert from 'node:assert/strict';
import { describe, test as localTest } from 'node:test';
import { ECHO, hosting } from '../support/catalog.js';
import { PROCESS_BACKEND, processTest, TEST_BY_BACKEND } from '../support/engine.js';
import { folder, script } from '../support/sandbox.js';

const { rawJSON } = JSON;
const PRINT = 'process.stdout.write(process.argv[2])';
const { sandbox } = await hosting({ echo: ECHO, print: PRINT }, { policy: { calls: { allow: ['echo', 'print'] } } });

/** A value, and the start of what the error says of it. */
const REFUSED = [
  ['{ m: new Map([["a", 1]]) }', '.m is a Map. Use Object.fromEntries(map)'],
  ['{ a: [{}, { b: new Uint8Array([1]) }] }', '.a[1].b is binary data. Use a base64 string'],
  ['{ b: Buffer.from("a") }', '.b is binary data'],
  ['{ a: { x: 1 }, "a b": new Float32Array(1) }', '["a b"] is a typed array (Float32Array). Use Array.from'],
  ['new Set([1])', ' is a Set. Use [...set]'],
  ['{ mean: 0 / 0 }', '.mean is NaN. Use null'],
  ['[[1], -Infinity]', '[1] is -Infinity'],
  ['{ e: Object.assign(new TypeError("x"), { code: 1 }) }', '.e is an Error. Use error.message'],
  ['{ r: /a/ }', '.r is a RegExp'],
  ['{ p: Promise.resolve(1) }', '.p is a Promise. Use its awaited value'],
  ['{ f() {} }', '.f is a function'],
  ['{ n: 1n }', '.n is a BigInt. Use String(n)'],
  ['{ d: new Date("never") }', '.d is an invalid Date'],
  ['{ keys: new Map().keys() }', '.keys is an instance of Map Iterator. Use [...iterable]'],
  ['{ h: new Headers({ a: "b" }) }', '.h is an instance of Headers'],
  ['{ q: new URLSearchParams("a=1") }', '.q is an instance of URLSearchParams'],
  ['{ p: new (class Point { #x = 1; get x() { return this.#x; } })() }', '.p is an instance of Point'],
  ['{ t: { toJSON: () => new Set() } }', '.t is a Set'],
];

let registered = 0;
const RUNNERS = {
  isolate: (code, input) => sandbox.exec(script(`export default ${code}`), { input, backend: 'isolate' }),
  [PROCESS_BACKEND]: (code, input) =>
    sandbox.exec(script(`export default ${code}`), { input, backend: PROCESS_BACKEND }),
  host(code, input) {
    const name = `own${++registered}`;
    sandbox.catalog.register({ name, run: new Function(`return ${code}`)() });
    return sandbox.exec(name, { input });
  },
};

for (const [backend, run] of Object.entries(RUNNERS)) {
  const test = TEST_BY_BACKEND[backend] ?? localTest;
  describe(backend, () => {
    test('a result that JSON would change is an error that names the field and what to return', async () => {
      for (const [code, said] of REFUSED) {
        const { error } = await run(`() => (${code})`);
        assert.equal(error?.code, 'INVALID_OUTPUT', code);
        assert.ok(error.message.includes(`result${said}`), error.message);
      }
    });

    test('toJSON, undefined and class instances are serialized as JSON.stringify would', async () => {
      const { data } =
        await run(`() => ({ at: new Date(0), gone: undefined, list: [undefined], url: new URL('http://a.test/'), zero: -0,
        own: new (class { a = 1 })(), empty: new (class {})(), map: Object.assign(new Map(), { toJSON: () => 'm' }),
        bare: Object.create(null), id: JSON.rawJSON('1234567890123456789'), half: '\\ud83d' })`);
      const id = rawJSON('1234567890123456789');
      const expected = {
        list: [null],
        url: 'http://a.test/',
        zero: -0,
        own: { a: 1 },
        empty: {},
        map: 'm',
        bare: {},
        id,
      };
      assert.deepEqual(data, { at: '1970-01-01T00:00:00.000Z', ...expected, half: '\ud83d' });
    });

    test('odd keys and a negative zero arrive as they were sent', async () => {
      const input = [
        { '&': 1, '\\': 2 },
        { '&': 1, '\t': 2 },
        { ['__proto__']: { a: 1 }, '\ud800': rawJSON('-0.0') },
      ];
      const { data } = await run('(rows) => rows.map(Object.entries)', input);
      assert.deepEqual(data, [...input.slice(0, 2), { ...input[2], '\ud800': -0 }].map(Object.entries));
    });

    test('the function is not called with a number that it cannot hold', async () => {
      for (const digits of ['9007199254740993', '0.1234567890123456789', '1e400']) {
        const { error } = await run('() => { throw new Error("called"); }', { rows: [{ id: rawJSON(digits) }] });
        assert.equal(error.code, 'INVALID_INPUT');
        assert.ok(error.message.includes(`input.rows[0].id is ${digits},`), error.message);
      }
    });

    test('ctx.call rejects an input that JSON would change, and keeps the digits of numbers in both directions', async () => {
      const { data } = await run(`async (_, ctx) => [(await ctx.call('echo', { m: new Map() })).error,
        (await ctx.call('print', { id: JSON.rawJSON('1234567890123456789') })).data,
        Object.is((await ctx.call('echo', { zero: -0 })).data.zero, -0)]`);
      assert.equal(data[0].code, 'INVALID_INPUT');
      assert.match(data[0].message, /input\.m is a Map/);
      assert.deepEqual(data.slice(1), [{ id: rawJSON('1234567890123456789') }, true]);
    });
  });
}

localTest("a library caller's input that JSON would change is rejected, and the error names the field", async () => {
  for (const [code, said] of REFUSED) {
    const { error, meta } = await sandbox.exec('echo', { input: new Function(`return ${code}`)() });
    assert.deepEqual([error?.code, meta.attempts], ['INVALID_INPUT', 0], code);
    assert.ok(error.message.includes(`input${said}`), error.message);
  }
});

describe('Python', () => {
  const python = (body, input) => {
    const code = `import collections, datetime\ndef run(input): return ${body}`;
    return sandbox.exec(folder({ 'skill.yaml': 'form: function', 'main.py': code }), { input });
  };

  processTest('a result that JSON would change is an error that names the field and what to return', async () => {
    for (const [code, said] of [
      ['{"b": b"a"}', 'result.b is of type bytes. Use a base64 string'],
      ['{"a": [{1}]}', 'result.a[0] is of type set. Use list(value)'],
      ['{"mean": float("nan")}', 'result.mean is nan. Use None'],
      ['{"by": {2030: 1}}', 'result.by is a dict with the key 2030, which is not a string. Use str(key)'],
      ['[{None: 1}]', 'result[0] is a dict with the key None'],
      ['{"on": datetime.date.min}', 'result.on is of type date. Use value.isoformat()'],
      ['collections.namedtuple("P", "x")(1)', 'result is a named tuple. Use value._asdict()'],
    ]) {
      const { error } = await python(code);
      assert.equal(error?.code, 'INVALID_OUTPUT', code);
      assert.ok(error.message.includes(said), error.message);
    }
  });

  processTest('an integer of any size is exact, and a decimal that a float cannot hold is rejected', async () => {
    const input = { id: rawJSON('1234567890123456789'), zero: rawJSON('-0'), small: 1e-7, half: '\ud83d' };
    const { data } = await python('(input["id"] + 1, input)', input);
    assert.deepEqual(data, [rawJSON('1234567890123456790'), { ...input, zero: -0 }]);
    for (const digits of ['0.1234567890123456789', '1e400']) {
      const { error } = await python('input', { a: [rawJSON(digits)] });
      assert.equal(error.code, 'INVALID_INPUT');
      assert.ok(error.message.includes(`input.a[0] is ${digits},`), error.message);
    }
  });
});
