/** Differential tests of `node:zlib`. */
export default {
  'compresses to the same bytes in every format': ({ require }) => {
    const zlib = require('node:zlib');
    for (const name of ['gzip', 'deflate', 'deflateRaw', 'brotliCompress', 'zstdCompress'])
      console.log(zlib[`${name}Sync`]('héllo '.repeat(50)).toString('hex'), zlib[`${name}Sync`](''));
  },
  'unzips gzip and deflate alike, and several gzip members as one': ({ require }) => {
    const { unzipSync, gzipSync, deflateSync, gunzipSync } = require('node:zlib');
    console.log(`${unzipSync(gzipSync('a'))}${unzipSync(deflateSync('b'))}`);
    console.log(`${gunzipSync(Buffer.concat([gzipSync('c'), gzipSync('d'), Buffer.alloc(4)]))}`);
  },
  'compresses any kind of bytes, and nothing else': ({ require, show }) => {
    const { deflateSync } = require('node:zlib');
    const inputs = [new Uint16Array([1, 2]), new ArrayBuffer(3), new DataView(new ArrayBuffer(4), 1), 5, null, {}];
    show(...inputs.map((input) => () => deflateSync(input)));
  },
  'honours and checks the options of compression': ({ require, show }) => {
    const { gzipSync, brotliCompressSync, zstdCompressSync, constants } = require('node:zlib');
    const text = 'the quick brown fox '.repeat(20);
    const options = [{ level: 0 }, { level: 9, memLevel: 1, windowBits: 9 }, { strategy: 2 }, { level: Number.NaN }];
    options.push({ level: 10 }, { level: '1' }, { chunkSize: 1 }, { dictionary: 'text' });
    show(
      ...options.map((given) => () => gzipSync(text, given).length),
      () => brotliCompressSync(text, { params: { [constants.BROTLI_PARAM_QUALITY]: 1 } }),
      () => brotliCompressSync(text, { params: { 99: 1 } }),
      () => zstdCompressSync(text, { params: { [constants.ZSTD_c_checksumFlag]: true } }),
    );
  },
  'compresses with a dictionary': ({ require, show }) => {
    const { deflateSync, inflateSync } = require('node:zlib');
    const dictionary = Buffer.from('common words');
    const packed = deflateSync('common words here', { dictionary });
    show(
      () => packed,
      () => `${inflateSync(packed, { dictionary })}`,
      () => inflateSync(packed),
    );
  },
  'says what is wrong with compressed data': ({ require }) => {
    const zlib = require('node:zlib');
    const cut = zlib.gzipSync('some text').subarray(0, 15);
    for (const [name, data] of [
      ['gunzip', 'plain text'],
      ['gunzip', cut],
      ['inflateRaw', 'zzzz'],
      ['brotliDecompress', 'plain text'],
      ['zstdDecompress', 'plain text'],
    ]) {
      try {
        console.log(zlib[`${name}Sync`](data));
      } catch (error) {
        console.log(error.message, { ...error });
      }
    }
    console.log(`${zlib.gunzipSync(cut, { finishFlush: zlib.constants.Z_SYNC_FLUSH })}`);
  },
  'stops decompressing at maxOutputLength': ({ require, settle }) => {
    const zlib = require('node:zlib');
    const packed = zlib.gzipSync(Buffer.alloc(1e5));
    return settle(
      () => zlib.gunzipSync(packed, { maxOutputLength: 100 }),
      () => require('node:util').promisify(zlib.gunzip)(packed, { maxOutputLength: 100 }),
    );
  },
  'compresses with a callback, later': ({ require, show }) => {
    const zlib = require('node:zlib');
    zlib.gzip('text', { level: 1 }, (error, packed) =>
      zlib.gunzip(packed, (_, text) =>
        zlib.inflate(text, ({ code }, none) => console.log(error, `${text}`, code, none)),
      ),
    );
    show(
      () => zlib.gzip('no callback'),
      () => zlib.gzip('', { level: 99 }, console.log),
    );
  },
  'has the constants of zlib, and crc32': ({ require, show }) => {
    const zlib = require('node:zlib');
    console.log(zlib.constants, zlib.codes, zlib.Z_SYNC_FLUSH, Object.keys(zlib).sort());
    show(
      () => zlib.crc32('héllo'),
      () => zlib.crc32(Buffer.from('lo'), zlib.crc32('hél')),
      () => zlib.crc32(5),
      () => zlib.crc32('', -1),
    );
  },
  'pipes a file through each compressor and back': async ({ require }) => {
    const [fs, zlib] = [require('node:fs'), require('node:zlib')];
    const { pipeline } = require('node:stream/promises');
    fs.writeFileSync('in', Array.from({ length: 30_000 }, (_, index) => index).join());
    for (const [pack, unpack] of [
      ['Gzip', 'Unzip'],
      ['DeflateRaw', 'InflateRaw'],
      ['BrotliCompress', 'BrotliDecompress'],
      ['ZstdCompress', 'ZstdDecompress'],
    ]) {
      await pipeline(fs.createReadStream('in'), zlib[`create${pack}`](), fs.createWriteStream(pack));
      await pipeline(fs.createReadStream(pack), zlib[`create${unpack}`](), fs.createWriteStream(unpack));
      console.log(fs.statSync(pack).size, fs.statSync(unpack).size);
    }
  },
  'gives what was flushed before the stream ends': async ({ require }) => {
    const zlib = require('node:zlib');
    const [gzip, gunzip] = [zlib.createGzip(), zlib.createGunzip()];
    gzip.pipe(gunzip);
    for (const line of ['first', 'second']) {
      gzip.write(line);
      gzip.flush();
      console.log(`${await require('node:events').once(gunzip, 'data')}`);
    }
    gzip.end();
  },
  'decompresses only as much as is read': async ({ require }) => {
    const zlib = require('node:zlib');
    const stream = zlib.createGunzip().end(zlib.gzipSync(Buffer.alloc(5e6)));
    await require('node:events').once(stream, 'readable');
    await new Promise((resolve) => setTimeout(resolve, 20));
    console.log(stream.readableLength < 2e5);
    console.log(await stream.reduce((total, { length }) => total + length, 0), stream.bytesWritten);
  },
  'fails a stream of bad or cut data, and ends one at trailing bytes': ({ require, settle }) => {
    const zlib = require('node:zlib');
    const packed = zlib.deflateSync('some text');
    const inputs = ['plain', packed.subarray(0, 6), Buffer.concat([packed, Buffer.from('more')]), ''];
    return settle(...inputs.map((input) => () => zlib.createInflate().end(input).toArray()));
  },
  'changes the level of a stream, resets it and closes it': async ({ require }) => {
    const zlib = require('node:zlib');
    const stream = new zlib.Deflate({ level: 9 });
    console.log(
      stream instanceof require('node:stream').Transform,
      stream.constructor.name,
      zlib.createGzip() instanceof zlib.Gzip,
    );
    stream.reset();
    stream.write('aaaaaaaaaaaa');
    stream.params(0, 0, () => stream.end('bbbbbbbbbbbb'));
    console.log(Buffer.concat(await stream.toArray()).toString('hex'));
    zlib.createGzip().close(() => console.log('closed'));
  },
  'compresses in synchronous steps, as tar does': ({ require }) => {
    const gzip = new (require('node:zlib').Gzip)();
    const [handle, close] = [gzip._handle, gzip._handle.close];
    handle.close = () => {};
    for (const [text, mode] of [
      ['one', 2],
      ['two', 4],
    ]) {
      console.log(gzip._processChunk(Buffer.from(text), mode));
      gzip._handle = handle;
    }
    close.call(handle);
  },
  'compresses and decompresses web streams': async () => {
    for (const format of ['gzip', 'deflate', 'deflate-raw', 'brotli']) {
      const packed = new Blob(['wörd '.repeat(9000)]).stream().pipeThrough(new CompressionStream(format));
      const bytes = await new Response(packed).arrayBuffer();
      const text = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream(format))).text();
      console.log(bytes.byteLength, text.length);
    }
  },
  'fails a web stream of bad compressed data': ({ require, settle }) => {
    const packed = require('node:zlib').deflateSync('some text');
    const read = (...parts) =>
      Array.fromAsync(new Blob(parts).stream().pipeThrough(new DecompressionStream('deflate')));
    return settle(
      () => read('plain'),
      () => read(packed.subarray(0, 6)),
      () => read(Buffer.concat([packed, packed])),
      () => new CompressionStream('zip'),
    );
  },
};
