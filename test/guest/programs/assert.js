/** Differential tests of `node:assert`. */
export default {
  'says how two primitives differ': ({ require, explain }) => {
    const assert = require('node:assert');
    return explain(
      ...[
        [1, 2],
        ['a', 'b'],
        ['a longer text', 'a longer test'],
        [0, -0],
        [null, undefined],
        ['one\ntwo', 'one\nthree'],
        [1n, 1],
        [123456789, 123456780],
      ].map(
        ([a, b]) =>
          () =>
            assert.strictEqual(a, b),
      ),
    );
  },
  'says that equal objects are not the same': ({ require, explain }) => {
    const assert = require('node:assert');
    return explain(
      ...[
        [{}, {}],
        [{ a: 1 }, { a: 1 }],
        [[1], [2]],
        [() => 1, () => 2],
        [{}, null],
      ].map(
        ([a, b]) =>
          () =>
            assert.strictEqual(a, b),
      ),
    );
  },
  'shows the lines in which two objects differ': ({ require, explain }) => {
    const assert = require('node:assert');
    return explain(
      ...[
        [
          { a: 1, b: [1, 2] },
          { a: 1, b: [1, 3] },
        ],
        [
          [1, 2],
          [1, 2, 3],
        ],
        [{ a: 1, z: 1 }, { a: 1 }],
        [new Map([[1, 2]]), new Map([[1, 3]])],
        [new Date(0), new Date(1)],
        [new Error('a'), new Error('b')],
        [Object.create(null), {}],
      ].map(
        ([a, b]) =>
          () =>
            assert.deepStrictEqual(a, b),
      ),
    );
  },
  'leaves long runs of equal lines out of a difference': ({ require, explain }) => {
    const assert = require('node:assert');
    return explain(
      ...[0, 5, 6, 7, 29].map(
        (at) => () => assert.deepStrictEqual([...Array(30).keys()], [...Array(30).keys()].with(at, 'x')),
      ),
    );
  },
  'compares loosely': ({ require, explain }) => {
    const assert = require('node:assert');
    return explain(
      () => assert.equal(1, '1'),
      () => assert.equal(NaN, NaN),
      () => assert.equal(1, 2),
      () => assert.notEqual(1, '1'),
      () => assert.deepEqual({ a: 1 }, { a: '1' }),
      () => assert.deepEqual({ a: 1 }, { a: 2 }),
      () => assert.notDeepEqual([1], [1]),
      () => assert.notDeepEqual([1], ['1']),
      () => assert.equal(1),
    );
  },
  'says that two values should have differed': ({ require, explain }) => {
    const assert = require('node:assert');
    return explain(
      () => assert.notStrictEqual(1, 1),
      () => assert.notStrictEqual('longer', 'longer'),
      () => assert.notStrictEqual(Math.max, Math.max),
      () => assert.notDeepStrictEqual({ a: 1 }, { a: 1 }),
    );
  },
  'prefers the message or the error of the caller': ({ require, explain }) => {
    const assert = require('node:assert');
    return explain(
      () => assert(false, 'mine'),
      () => assert.equal(1, 2, 'mine'),
      () => assert.strictEqual(1, 2, 'mine'),
      () => assert.deepStrictEqual([1], [2], 'mine'),
      () => assert.ok(0, new RangeError('mine')),
      () => assert.fail(),
      () => assert.fail('mine'),
    );
  },
  'quotes the expression that was falsy': ({ require, explain }) => {
    const assert = require('node:assert');
    return explain(
      () => assert(1 > 2),
      () => assert.ok([].includes(')')),
      () => assert.strict(null),
      () => assert.ok(),
    );
  },
  'matches strings': ({ require, explain }) => {
    const assert = require('node:assert');
    return explain(
      () => assert.match('abc', /b/),
      () => assert.match('abc', /x/),
      () => assert.doesNotMatch('abc', /b/),
      () => assert.match(5, /5/),
      () => assert.match('a', 'a'),
    );
  },
  'checks a thrown error by class, pattern or function': ({ require, explain }) => {
    const assert = require('node:assert');
    return explain(
      ...[TypeError, RangeError, /bad/, /good/, () => true, function check() {}, 'bad', 5].map(
        (expected) => () =>
          assert.throws(() => {
            throw new TypeError('bad');
          }, expected),
      ),
    );
  },
  'checks a thrown error by its properties': ({ require, explain }) => {
    const assert = require('node:assert');
    return explain(
      ...[{ code: 'E', message: /ba/ }, { code: 'F', name: 'Error' }, { absent: 1 }, new Error('other'), {}].map(
        (expected) => () =>
          assert.throws(() => {
            throw Object.assign(new Error('bad'), { code: 'E' });
          }, expected),
      ),
    );
  },
  'fails on a missing or an unwanted exception': ({ require, explain }) => {
    const assert = require('node:assert');
    return explain(
      () => assert.throws(() => {}),
      () => assert.throws(() => {}, TypeError, 'mine'),
      () => assert.doesNotThrow(() => BigInt(0.5)),
      () => assert.doesNotThrow(() => BigInt(0.5), TypeError),
      () => assert.ifError(null),
      () => assert.ifError(new Error('x')),
      () => assert.ifError(0),
    );
  },
  'checks rejections': ({ require, explain }) => {
    const assert = require('node:assert');
    return explain(
      () => assert.rejects(Promise.reject(new Error('x')), /x/),
      () => assert.rejects(async () => {}),
      () => assert.doesNotReject(Promise.reject(new Error('x'))),
      () => assert.rejects(5),
    );
  },
  'compares a part of a value': ({ require, explain }) => {
    const assert = require('node:assert');
    return explain(
      ...[
        [{ a: 1, b: { c: 2, d: 3 } }, { b: { c: 2 } }],
        [
          [1, 2, 3],
          [1, 3],
        ],
        [
          [1, 2, 3],
          [3, 1],
        ],
        [new Set([{ a: 1, b: 2 }]), new Set([{ a: 1 }])],
        [
          new Map([
            [1, 2],
            [3, 4],
          ]),
          new Map([[3, 4]]),
        ],
        [{ a: 1 }, { b: 1 }],
      ].map(
        ([a, b]) =>
          () =>
            assert.partialDeepStrictEqual(a, b),
      ),
    );
  },
  'has a strict form': ({ require, show }) => {
    const strict = require('node:assert/strict');
    console.log(strict === require('node:assert').strict, strict.strict === strict, Object.keys(strict).sort());
    show(
      () => strict.equal(1, '1'),
      () => strict.deepEqual([1], ['1']),
      () => strict(1),
    );
  },
  'gives an AssertionError its fields': ({ require }) => {
    const { AssertionError } = require('node:assert');
    const error = new AssertionError({ actual: 1, expected: 2, operator: '<' });
    console.log({ ...error }, `${error}`, error.name, error instanceof Error, error.stack.split('\n')[0]);
  },
  'ends a program whose assertion fails': ({ require }) => {
    console.log('before');
    require('node:assert').equal(1, 2);
  },
};
