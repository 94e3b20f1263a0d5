/** Differential tests of `node:buffer`. */
export default {
  'reads every kind of number from a Buffer': ({ show }) => {
    const bytes = Buffer.from('fffe8001027f80c0ab', 'hex');
    for (const name of Object.keys(Buffer.prototype)
      .filter((key) => key.startsWith('read'))
      .sort())
      show(
        () => [name, bytes[name](1, 3), bytes[name](0, 6)],
        ...[9, -1, 0.5, '0', undefined].map((offset) => () => bytes[name](offset, 1)),
        () => Buffer.alloc(0)[name](0, 1),
      );
  },
  'writes every kind of number to a Buffer': ({ show }) => {
    for (const name of Object.keys(Buffer.prototype)
      .filter((key) => /^write[A-Z]/.test(key))
      .sort()) {
      const values = name.includes('Big')
        ? [1n, -2n, 2n ** 63n, 2n ** 64n]
        : [1, -2, 127.9, 255, 65_536, 2 ** 31, 2 ** 40, '7', Number.NaN];
      for (const value of values) {
        const bytes = Buffer.alloc(9);
        show(() => [name, bytes[name](value, 1, 6), bytes.toString('hex')].join());
      }
    }
  },
  'creates a Buffer from every supported type': ({ show }) => {
    const values = [
      [1, 257, -1, '3', null],
      { length: 2, 0: 5 },
      Object('boxed'),
      { [Symbol.toPrimitive]: () => 'p' },
      new DataView(new ArrayBuffer(2)),
      new Float32Array([1.5]),
      {},
      5,
      null,
      undefined,
      new Date(0),
      new Set([1]),
    ];
    show(
      ...values.map((value) => () => Buffer.from(value)),
      ...[[1], [5], [1, 9], [1, -1], [-1], ['x', '2']].map((args) => () => Buffer.from(new ArrayBuffer(4), ...args)),
      () => [
        Buffer.of(1, 2),
        Buffer.copyBytesFrom(new Uint16Array([1, 2, 3]), 1, 1),
        Buffer.copyBytesFrom(new Uint16Array(1), 5),
      ],
      () => Buffer.copyBytesFrom([1]),
    );
  },
  'allocates Buffers, also in the old way': ({ show }) =>
    show(
      ...[0, 2.5, -1, Number.NaN, '2', undefined].map((size) => () => Buffer.alloc(size)),
      () => [
        new Buffer(2),
        Buffer('ab'),
        new Buffer('61', 'hex'),
        Buffer.allocUnsafe(3).length,
        Buffer.allocUnsafeSlow(1).length,
      ],
      () => [Buffer.name, Buffer.alloc(1).constructor === Buffer, Buffer.BYTES_PER_ELEMENT, Object.keys(Buffer).sort()],
      () => [
        Buffer.from('abc').filter((byte) => byte > 97),
        Buffer.from('ab').toReversed(),
        Object.prototype.toString.call(Buffer.of()),
      ],
    ),
  'fills a Buffer': ({ show }) => {
    const fills = [
      [1],
      [257, 2],
      ['ab'],
      ['é', 1, 4],
      ['6162', 'hex'],
      ['61', 2, 'hex'],
      [''],
      [true],
      [new Uint16Array([258])],
      ['zz', 'hex'],
      [Buffer.alloc(0)],
      [1, -1],
      [1, 0, 9],
      [1, 7],
      ['a', 'nope'],
      [1, 'a'],
    ];
    show(...fills.map((args) => () => Buffer.from('.....').fill(...args)));
  },
  'searches a Buffer in both directions': ({ show }) => {
    const bytes = Buffer.from('abcabcé');
    for (const value of ['bc', 'é', '', 'x', 98, 98 + 256, Buffer.from('ca'), {}])
      for (const offset of [undefined, 2, -4, -99, 99, null, 1.5])
        show(() => [bytes.indexOf(value, offset), bytes.lastIndexOf(value, offset), bytes.includes(value, offset)]);
    console.log(Buffer.from('\u6100\u0100a', 'utf16le').indexOf('a', 'utf16le'), bytes.indexOf('63', 3, 'hex'));
  },
  'copies and compares parts of Buffers': ({ show }) => {
    for (const args of [[], [1], [1, 2], [0, 1, 3], [9], [0, 9], [-1], [0, 3, 1], [0, 0, 99], [1, 2, 0, 1]]) {
      const target = Buffer.from('bcd');
      show(
        () => Buffer.from('abcde').compare(target, ...args),
        () => [Buffer.from('abcde').copy(target, ...args), `${target}`],
      );
    }
    show(
      () => Buffer.of().copy('a'),
      () => Buffer.of().equals('a'),
      () => Buffer.compare(1, 2),
      () => Buffer.concat(['a']),
      () => Buffer.concat([Buffer.of(1)], 3),
      () => Buffer.concat('a'),
    );
  },
  'swaps the order of bytes': ({ show }) =>
    show(
      ...['swap16', 'swap32', 'swap64'].flatMap((name) => [
        () => Buffer.from('abcdefgh')[name](),
        () => Buffer.of(1)[name](),
      ]),
    ),
  'has the functions of the buffer module': ({ require, show }) => {
    const buffer = require('node:buffer');
    show(
      () => [
        buffer.transcode(Buffer.from('é✓'), 'utf8', 'latin1'),
        buffer.transcode(Buffer.from('é'), 'utf8', 'utf16le'),
      ],
      () => buffer.transcode(Buffer.from('a'), 'utf8', 'hex'),
      () => [buffer.isUtf8(Buffer.of(0xff)), buffer.isUtf8(Buffer.from('\ufffd')), buffer.isAscii(new ArrayBuffer(1))],
      () => buffer.isUtf8('text'),
      () => [buffer.constants, buffer.atob === atob, buffer.Blob === Blob],
      () => [Buffer.from('abc').latin1Slice(1), Buffer.from('abc').hexSlice(0, 1), Buffer.alloc(3).utf8Write('é', 1)],
    );
    buffer.INSPECT_MAX_BYTES = 2;
    console.log(Buffer.alloc(3));
  },
};
