/** Differential tests of `node:util`. */
export default {
  'prints plain data of every shape': () => {
    console.log('text', 1, { a: 1, 'b-c': [true, null, "it's"], d: { e: { f: { g: 1 } } } }, [[], {}]);
    console.log([...Array(150).keys()], { long: 'line\n'.repeat(30) }, JSON.parse('{"__proto__":1,"constructor":2}'));
    console.log('%s and %d%% %o', { a: 1 }, '5', [1]);
  },
  'prints what only looks like plain data': () => {
    const shared = {};
    const values = [
      { a: undefined },
      [-0, Number.NaN],
      Object.assign(Array(2), { 1: 1, x: 2 }),
      { [Symbol('s')]: 1 },
      {
        get a() {
          return 1;
        },
      },
    ];
    values.push(
      { toJSON: 1 },
      Object.defineProperty({}, 'hidden', { value: 1 }),
      [shared, shared],
      { big: 1n },
      ['\ud800'],
      Math,
    );
    for (const value of values) console.log(value);
  },
  'prints with changed default options': ({ require }) => {
    require('node:util').inspect.defaultOptions.depth = 0;
    console.log({ a: { b: 1 } });
  },
  'inspects with each option': ({ require }) => {
    const { inspect, formatWithOptions } = require('node:util');
    const value = {
      z: 1234567,
      list: [1, 2, 3],
      text: 'some text',
      get lazy() {
        return 1;
      },
    };
    for (const options of [
      { compact: false },
      { sorted: true },
      { breakLength: 20 },
      { maxArrayLength: 1 },
      { maxStringLength: 2 },
      { numericSeparator: true },
      { getters: true },
      { showHidden: true },
      { colors: true },
    ])
      console.log(inspect(value, options));
    console.log(inspect(value, false, 0), formatWithOptions({ colors: true }, '%s %O', 1, 1));
  },
  'inspects classes, functions and odd objects': () => {
    class Base {
      static count = 1;
      id = 0;
    }
    class List extends Array {}
    console.log(
      class extends Base {},
      Base,
      List.of(1),
      async function* named() {},
      async () => {},
      Object.assign(() => {}, { a: 1 }),
    );
    console.log(
      new WeakSet(),
      new WeakRef(Base),
      Object(1n),
      new Date(Number.NaN),
      new DataView(new ArrayBuffer(1)),
      new Proxy({ a: 1 }, {}),
    );
    console.log(
      new (class Named extends Map {})([[{}, []]]),
      { [Symbol.toStringTag]: 'Tag' },
      new SharedArrayBuffer(1),
      new Float64Array(1),
      (function* () {})(),
    );
  },
  'inspects errors with their causes and properties': () => {
    Error.stackTraceLimit = 0;
    class HttpError extends Error {
      status = 404;
    }
    console.log(new HttpError('gone', { cause: new TypeError('inner') }), { nested: new RangeError('x') });
    console.log(new AggregateError([new Error('one')], 'many'));
  },
  'calls a custom inspect function with its tools': ({ require }) => {
    const { inspect } = require('node:util');
    const box = {
      [inspect.custom]: (depth, options, inner) =>
        `${options.stylize('Box', 'special')}<${depth} ${inner([1], options)}>`,
    };
    console.log({ box }, inspect(box, { colors: true }), inspect(box, { customInspect: false }));
  },
  'styles text and strips the styles': ({ require, show }) => {
    const { styleText, stripVTControlCharacters } = require('node:util');
    const styled =
      (styles, text = 'a') =>
      () => [styleText(styles, text, { validateStream: false })];
    show(
      styled(['bold', 'red']),
      styled('none'),
      styled('red', `a${styled('blue')()}b`),
      styled('nope'),
      styled('red', 5),
    );
    show(
      () => stripVTControlCharacters('\x1b]8;;https://a.example\x07link\x1b]8;;\x07\x1b[2K'),
      () => stripVTControlCharacters(5),
    );
  },
  'promisifies with a custom function, and keeps properties': ({ require, settle }) => {
    const { promisify, callbackify } = require('node:util');
    const custom = (value) => Object.assign(() => {}, { [promisify.custom]: value });
    const method = Object.assign(
      function read(done) {
        done(null, this.value);
      },
      { extra: 1 },
    );
    return settle(
      () => promisify(promisify(custom(async () => 'custom')))(),
      () => promisify(custom(5)),
      () => [promisify(method).name, promisify(method).extra, callbackify(async function work(_) {}).name],
      () => promisify(method).call({ value: 'this' }),
      () => promisify(callbackify(() => Promise.reject(null)))(),
    );
  },
  'compares all kinds of values in depth': ({ require }) => {
    const { isDeepStrictEqual } = require('node:util');
    const cycle = () => {
      const list = [];
      list.push(list);
      return list;
    };
    const pairs = [
      [cycle(), cycle()],
      [Array(1), [undefined]],
      [Buffer.of(1), Uint8Array.of(1)],
      [new Map([[{}, 1]]), new Map([[{}, 2]])],
      [/a/g, /a/],
      [new Error('a', { cause: 1 }), new Error('a')],
      [Object(1), Object(2)],
      [new Date(Number.NaN), new Date(Number.NaN)],
      [new URL('a:b'), new URL('a:c')],
      [Float32Array.of(0), Float32Array.of(-0)],
      [new (class {})(), {}],
      [{ [Symbol.iterator]: 1 }, {}],
    ];
    console.log(pairs.map(([a, b]) => `${isDeepStrictEqual(a, b)} ${isDeepStrictEqual(a, b, true)}`));
  },
  'identifies every type of value': ({ require }) => {
    const { types } = require('node:util');
    const values = [
      {},
      [],
      new Map(),
      new Set().keys(),
      new WeakMap(),
      Object(''),
      async () => {},
      function* () {},
      new Error(),
      Buffer.of(),
      new ArrayBuffer(0),
      new Date(),
      /a/,
      Promise.resolve(),
      null,
      1,
    ];
    for (const name of Object.keys(types)
      .filter((key) => key !== 'isProxy')
      .sort())
      console.log(name, values.map((value) => Number(types[name](value))).join(''));
  },
  'names system errors': ({ require, show }) => {
    const { getSystemErrorName, getSystemErrorMessage, getSystemErrorMap } = require('node:util');
    show(
      () => [
        getSystemErrorName(-2),
        getSystemErrorMessage(-13),
        getSystemErrorName(-99_999),
        getSystemErrorMap().get(-17),
      ],
      () => getSystemErrorName(2),
      () => getSystemErrorName('-2'),
    );
  },
  'parses and changes a MIME type': ({ require, show }) => {
    const { MIMEType, MIMEParams } = require('node:util');
    const mime = new MIMEType('Text/HTML; Charset="utf-8"; a=1; a=2');
    console.log(
      mime.essence,
      [...mime.params],
      mime.params.get('none'),
      mime instanceof MIMEType,
      mime.params instanceof MIMEParams,
    );
    mime.subtype = 'Plain';
    mime.params.set('name', 'two "words"');
    mime.params.delete('a');
    show(
      () => JSON.stringify(mime),
      () => new MIMEType('text'),
      () => mime.params.set('a b', ''),
      () => Object.assign(mime, { type: '' }),
    );
  },
  'waits until a signal is aborted': async ({ require, settle }) => {
    const { aborted } = require('node:util');
    const controller = new AbortController();
    setImmediate(() => controller.abort());
    await settle(
      () => aborted(controller.signal, controller).then(() => controller.signal.aborted),
      () => aborted(controller.signal, {}),
      () => aborted({}, {}),
    );
  },
  'lists the differences of two texts': ({ require, show }) => {
    const { diff } = require('node:util');
    show(
      () => diff('abc', 'abd'),
      () => diff(['a', 'b'], ['b']),
      () => diff('a', 'a'),
      () => diff(1, 2),
    );
  },
  'deprecates a class and inherits from a function': ({ require }) => {
    const { deprecate, inherits } = require('node:util');
    class Old {
      static kind = 'old';
      id = 0;
    }
    const Wrapped = deprecate(Old, 'gone', 'DEP_X');
    function Child() {}
    inherits(Child, Old);
    console.log(new Wrapped() instanceof Wrapped, Wrapped.kind, new Child() instanceof Old, Child.super_ === Old);
  },
  'parses repeated, negated and grouped arguments': ({ require, explain }) => {
    const { parseArgs } = require('node:util');
    const options = {
      tag: { type: 'string', short: 't', multiple: true, default: [] },
      color: { type: 'boolean', short: 'c' },
    };
    const lines = [
      ['-cta', '--tag', 'b', '--', '-x'],
      ['--no-color'],
      ['--tag'],
      ['--tag', '-c'],
      ['--color=1'],
      ['--tag='],
    ];
    return explain(
      ...lines.map((args) => () => parseArgs({ options, args, allowNegative: true, allowPositionals: true })),
      () => parseArgs({ args: ['--any', '--b=1', '--c=', 'x'], strict: false, tokens: true }),
      () => parseArgs({ options: { a: { type: 'number' } } }),
    );
  },
  'makes a console of its own': ({ require, show }) => {
    const { Console } = require('node:console');
    const own = new Console({
      stdout: process.stdout,
      groupIndentation: 4,
      colorMode: true,
      inspectOptions: { depth: 0 },
    });
    own.group('group');
    own.error({ a: { b: 1 } }, 2);
    own.groupEnd();
    own.assert(false, 'with %s', 'reason');
    own.assert(0);
    new console.Console(process.stdout).warn('to stdout');
    show(
      () => [own instanceof Console, console instanceof Console],
      () => new Console({}),
      () => new Console(),
    );
  },
  'draws tables of all kinds of data': ({ show }) => {
    for (const data of [
      [],
      [[1, 2], [3]],
      new Set(['a']),
      'text',
      { a: 1 },
      [{ a: { b: 1, c: 2, d: 3 }, e: 'x\ny', f: null }],
      Uint8Array.of(1),
    ])
      console.table(data);
    show(() => console.table([], 'a'));
  },
  'times with a label': ({ require }) => {
    const stream = new (require('node:stream').PassThrough)();
    const timed = new console.Console(stream);
    timed.time('work');
    timed.timeLog('work', 'half', { done: 1 });
    timed.timeEnd('work');
    timed.timeEnd('work');
    console.log(`${stream.read()}`.replace(/[\d.]+m?s/g, 'T'));
  },
  'parses odd query strings': ({ require }) => {
    const { parse } = require('node:querystring');
    for (const text of ['', '&&a&=b&c==', 'a=%E2%9C%93+%e2', '__proto__=1&a[]=1&a[]=2', '?a=1'])
      console.log(parse(text));
    console.log(parse('a:1;b:2', ';', ':'), parse('a=1&b=2&c=3', null, null, { maxKeys: 2 }), parse(5));
    console.log(parse('a=b+c', null, null, { decodeURIComponent: (text) => `<${text}>` }));
  },
  'writes odd query strings': ({ require, show }) => {
    const query = require('node:querystring');
    show(
      () => query.stringify({ a: [], b: [1, null], c: {}, d: Infinity, e: 1n, 'f g': "!'()*~é" }),
      () => [
        query.stringify({ a: 1, b: 2 }, ';', ':'),
        query.stringify(null),
        query.escape(5),
        query.unescape('a+%41%'),
      ],
      () => query.escape('\ud800'),
    );
    query.escape = (text) => text.toUpperCase();
    console.log(query.stringify({ a: 'b c' }));
  },
};
