/** Differential tests of common uses of `Buffer`. */
export default {
  'converts a Buffer to and from every encoding': ({ show }) => {
    for (const encoding of ['utf8', 'UTF-8', 'hex', 'base64', 'base64url', 'latin1', 'ascii', 'utf16le', 'nope']) {
      show(
        () => Buffer.from('é✓?>😀').toString(encoding),
        () => Buffer.from('c3a9-_ ÿ=', encoding),
        () => Buffer.byteLength('c3a9', encoding),
        () => Buffer.alloc(5, '4142', encoding),
        () => Buffer.from('AB').indexOf('42', encoding),
      );
    }
    console.log(Buffer.from([0xff, 0xe2, 0x9c]).toString(), Buffer.from('\ud800'), JSON.stringify(Buffer.from('a')));
  },
  'shares, copies, searches and compares Buffers': ({ show }) => {
    const buffer = Buffer.from('hello world');
    buffer.subarray(0, 1)[0] = 72;
    show(
      () => [`${buffer}`, buffer.slice(-5).toString(), buffer.toString('utf8', 1, 3), buffer instanceof Uint8Array],
      () => [buffer.indexOf('o'), buffer.lastIndexOf('o'), buffer.includes(new Uint8Array([119])), buffer.indexOf(32)],
      () => [Buffer.concat([buffer, new Uint8Array([33])]), Buffer.concat([buffer], 3), Buffer.concat([])],
      () => [
        Buffer.compare(buffer, Buffer.from('I')),
        buffer.equals(new Uint8Array(buffer)),
        Buffer.isBuffer(buffer.map((x) => x)),
      ],
      () => [
        Buffer.from(new Uint16Array([1, 258])),
        Buffer.from(new Uint8Array([1, 2, 3]).buffer, 1, 1),
        Buffer.from(buffer.toJSON()),
      ],
      () => [Buffer.alloc(4).fill('ab'), Buffer.alloc(2).fill(new Uint8Array([7])), Buffer.alloc(4).write('✓✓')],
    );
  },
  'reads and writes numbers in a Buffer': ({ show }) => {
    const buffer = Buffer.alloc(8);
    show(
      () => [buffer.writeUInt32BE(0xdeadbeef), buffer.readInt16LE(1), buffer.readUIntBE(0, 3), buffer.readUint8(0)],
      () => [buffer.writeDoubleLE(1.5), buffer.readBigUInt64BE(), buffer.swap16()],
      () => buffer.readUInt32BE(6),
      () => buffer.writeUInt8(256),
    );
  },
  'rejects values that cannot be converted to a Buffer': ({ show }) =>
    show(
      () => Buffer.from(5),
      () => Buffer.from(),
      () => Buffer.from({}),
      () => Buffer.alloc(-1),
      () => Buffer.alloc('5'),
      () => Buffer.concat('x'),
      () => Buffer.concat(['x']),
      () => Buffer.from('a').equals('a'),
    ),
  'encodes and decodes text': ({ require, show }) => {
    const streaming = new TextDecoder();
    const decoder = new (require('node:string_decoder').StringDecoder)();
    show(
      () => [new TextEncoder().encode('é\ud800'), new TextEncoder().encodeInto('a✓b', new Uint8Array(3))],
      () => [new TextDecoder().decode(new Uint8Array([0xef, 0xbb, 0xbf, 65, 0xff])), new TextDecoder().decode()],
      () => new TextDecoder('utf-8', { fatal: true }).decode(new Uint8Array([0xff])),
      () => new TextDecoder('shift_jis').decode(new Uint8Array([0x82, 0xa0])),
      () => new TextDecoder('nope'),
      () => new TextDecoder().decode('text'),
      () => [
        streaming.decode(new Uint8Array([0xe2, 0x9c]), { stream: true }),
        streaming.decode(new Uint8Array([0x93])),
      ],
      () => [decoder.write(Buffer.from([0xe2])), decoder.end(Buffer.from([0x9c, 0x93]))],
      () => [btoa('ÿa'), atob(' /2E= ')],
      () => btoa('✓'),
      () => atob('*'),
    );
  },
  'encodes and decodes text in streams': async () => {
    const bytes = ReadableStream.from(['a\ud83d', '\ude00', '\ud83d']).pipeThrough(new TextEncoderStream());
    console.log(await Array.fromAsync(bytes.pipeThrough(new TextDecoderStream())));
  },
  'hashes a file that is piped or iterated': async ({ require }) => {
    const fs = require('node:fs');
    const { createHash } = require('node:crypto');
    fs.writeFileSync('a', 'x'.repeat(200_000));
    const [iterated, piped] = [createHash('sha1'), createHash('sha1')];
    for await (const chunk of fs.createReadStream('a')) iterated.update(chunk);
    await require('node:stream/promises').pipeline(fs.createReadStream('a'), piped);
    console.log(iterated.digest('hex'), piped.digest('hex'));
    const read = createHash('md5').setEncoding('hex');
    fs.createReadStream('a')
      .pipe(read)
      .on('finish', () => console.log(read.read()));
  },
  'computes hashes and HMACs': ({ require, show }) => {
    const { createHash, createHmac, hash, timingSafeEqual } = require('node:crypto');
    const finished = createHash('md5');
    show(
      ...['md5', 'sha1', 'SHA256', 'sha512', 'sha3-256', 'nope'].map(
        (name) => () => createHash(name).update('é').update(Buffer.alloc(3)).digest('hex'),
      ),
      () =>
        createHash('sha256')
          .update('ff', 'hex')
          .copy()
          .update(new Uint16Array([1]))
          .digest('base64url'),
      () => createHash('sha1').update('x'.repeat(3e6)).digest(),
      () => [
        createHmac('sha256', 'key').update('text').digest('base64'),
        createHmac('sha1', '').digest('hex'),
        hash('sha1', 'a'),
      ],
      () => finished.update(5),
      () => finished.digest('hex'),
      () => finished.digest('hex'),
      () => createHmac('sha256'),
      () => timingSafeEqual(Buffer.from('a'), Buffer.from('b')),
      () => timingSafeEqual(Buffer.from('a'), Buffer.from('ab')),
    );
  },
  'digests and signs with Web Crypto': async ({ settle }) => {
    const data = new TextEncoder().encode('text');
    const key = await crypto.subtle.importKey('raw', data, { name: 'HMAC', hash: 'SHA-256' }, false, [
      'sign',
      'verify',
    ]);
    const signature = await crypto.subtle.sign('HMAC', key, data);
    await settle(
      () => signature,
      () => crypto.subtle.verify('HMAC', key, signature, data),
      () => crypto.subtle.digest('SHA-1', data),
      () => crypto.subtle.digest('MD5', data),
    );
  },
  'generates random values': ({ require, show }) => {
    const { randomBytes, randomInt, randomUUID, randomFill } = require('node:crypto');
    show(
      () => /^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/.test(randomUUID()),
      () => [crypto.randomUUID() === randomUUID(), new Set(randomBytes(200_000).subarray(-20_000)).size],
      () => [...new Set(Array.from({ length: 200 }, () => randomInt(2, 5)))].sort(),
      () => crypto.getRandomValues(new Uint32Array(8)).some(Boolean),
      () => crypto.getRandomValues(new Float32Array(1)),
      () => crypto.getRandomValues(new Uint8Array(65_537)),
      () => randomBytes(-1),
      () => randomInt(3, 3),
    );
    randomFill(Buffer.alloc(32), 16, (error, bytes) => console.log(error, bytes.subarray(0, 16), bytes.some(Boolean)));
  },
  'clones structures': ({ show }) => {
    const original = {
      map: new Map([[1, new Set([new Date(0)])]]),
      re: /a/g,
      big: 1n,
      bytes: Buffer.from('a'),
      holes: new Array(2),
    };
    original.self = original;
    const moved = new ArrayBuffer(2);
    show(
      () => structuredClone(original),
      () => structuredClone(original).map === original.map,
      () =>
        structuredClone(
          new (class Kind {
            own = 1;
          })(),
        ),
      () => structuredClone(new RangeError('r', { cause: 1 })) instanceof RangeError,
      () => [structuredClone(moved, { transfer: [moved] }), moved.byteLength],
      () => structuredClone({ method() {} }),
      () => structuredClone(new WeakMap()),
    );
  },
};
