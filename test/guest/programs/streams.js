/** Differential tests of `node:stream`. */
export default {
  'the module is the Stream class, with the defaults of Node 24': ({ require }) => {
    const stream = require('node:stream');
    console.log(stream.name, stream === stream.Stream, new stream.Writable() instanceof stream);
    console.log(new stream.PassThrough().readableHighWaterMark, stream.getDefaultHighWaterMark(true));
    console.log(Object.keys(stream).sort().join(), stream.promises === require('node:stream/promises'));
  },
  'the callbacks of write and end get null': ({ require }) => {
    const sink = new (require('node:stream').Writable)({ write: (_chunk, _encoding, done) => done() });
    sink.write('a', (error) => console.log('write', error));
    sink.end((error) => console.log('end', error));
    sink.on('finish', () => sink.end((error) => console.log('again', error.code)));
  },
  'only a write that has to wait asks for a drain': ({ require }) => {
    const { Writable } = require('node:stream');
    const quick = new Writable({ highWaterMark: 2, write: (_chunk, _encoding, done) => done() });
    const slow = new Writable({ highWaterMark: 2, write: (_chunk, _encoding, done) => setImmediate(done) });
    for (const [name, sink] of Object.entries({ quick, slow }))
      console.log(sink.on('drain', () => console.log('drain', name)).write('long'), sink.writableNeedDrain);
  },
  'a chunk may be any view, and nothing else': ({ require }) => {
    const through = new (require('node:stream').PassThrough)().on('data', console.log);
    for (const chunk of [new Uint16Array([1]), new DataView(new ArrayBuffer(1)), 5, {}, null]) {
      try {
        through.write(chunk);
      } catch (error) {
        console.log(error.name, error.message, { ...error });
      }
    }
  },
  'misuse of a stream has the same code and message as in Node': async ({ require }) => {
    const { PassThrough, Readable, Writable } = require('node:stream');
    for (const misuse of [() => new PassThrough().end(), () => new PassThrough().destroy()])
      await new Promise((resolve) =>
        misuse()
          .on('error', () => {})
          .write('x', resolve),
      ).then((error) => console.log(error.code, error.message));
    await new Readable().toArray().catch((error) => console.log(error.code, error.message));
    await Promise.try(() => new Writable().write('x')).catch((error) => console.log(error.code, error.message));
  },
  'a stream advances in ticks, before any immediate': ({ require }) => {
    setImmediate(() => console.log('immediate'));
    const through = new (require('node:stream').PassThrough)().end('a');
    for (const name of ['data', 'finish', 'end', 'close']) through.on(name, () => console.log(name));
  },
  'a stream decodes every encoding, and no other': async ({ require, settle }) => {
    const { PassThrough } = require('node:stream');
    await settle(
      () => new PassThrough().setEncoding('base64url').end('✓?>a').toArray(),
      () => new PassThrough().setEncoding('utf9'),
    );
  },
  'corked writes arrive together': ({ require }) => {
    const writev = (writes, done) => done(console.log(writes.map(({ chunk }) => `${chunk}`)));
    const sink = new (require('node:stream').Writable)({ writev, final: (done) => done(console.log('final')) });
    sink.cork();
    sink.write('a');
    sink.write('b');
    console.log(sink.writableLength, sink.writableCorked);
    sink.end('c').on('close', () => console.log('close', sink.writableFinished));
  },
  'a paused stream is read in pieces and put back': ({ require }) => {
    const source = new (require('node:stream').Readable)({ read() {} });
    for (const chunk of ['head:', 'body', null]) source.push(chunk);
    source.once('readable', () => {
      const head = source.read(6);
      source.unshift(head.subarray(5));
      console.log(`${head}`, source.readableLength, `${source.read()}`, source.read());
    });
    source.on('end', () => console.log('end', source.readableEnded));
  },
  'a transform of objects flushes at its end': async ({ require }) => {
    const { Readable, Transform } = require('node:stream');
    class Sum extends Transform {
      total = 0;
      _transform({ n }, _encoding, done) {
        this.total += n;
        done(null, { running: this.total });
      }
      _flush(done) {
        done(null, 'done');
      }
    }
    console.log(
      await Readable.from([{ n: 1 }, { n: 2 }])
        .pipe(new Sum({ objectMode: true }))
        .toArray(),
    );
  },
  'the operators of a readable chain': async ({ require }) => {
    const numbers = () => require('node:stream').Readable.from([1, 2, 3, 4, 5]);
    const doubled = numbers().map(async (n) => n * 2, { concurrency: 2 });
    console.log(
      await doubled
        .filter((n) => n > 2)
        .drop(1)
        .take(2)
        .flatMap((n) => [n, -n])
        .toArray(),
    );
    console.log(
      await numbers().reduce((a, b) => a + b),
      await numbers().find((n) => n > 3),
      'asIndexedPairs' in numbers(),
    );
  },
  'a failure in a pipeline destroys every stream': ({ require }) => {
    const { pipeline, Readable, Transform, PassThrough } = require('node:stream');
    const failing = new Transform({ transform: (_chunk, _encoding, done) => done(new RangeError('bad row')) });
    const streams = [new Readable({ read: () => streams[0].push('x') }), failing, new PassThrough()];
    pipeline(...streams, (error) =>
      console.log(
        error.message,
        streams.map(({ destroyed }) => destroyed),
      ),
    );
  },
  'a pipeline gives its last value, and can be aborted': async ({ require, settle }) => {
    const { pipeline } = require('node:stream/promises');
    const { PassThrough } = require('node:stream');
    const controller = new AbortController();
    setImmediate(() => controller.abort('enough'));
    await pipeline(new PassThrough(), new PassThrough(), { signal: controller.signal }).catch((error) =>
      console.log(error.name, error.code, error.message, error.cause),
    );
    await settle(
      () => pipeline(['a', 'b'], async (source) => (await Array.fromAsync(source)).join('+')),
      () => pipeline(new PassThrough()),
    );
  },
  'finished distinguishes an end from an early close': async ({ require, settle }) => {
    const { PassThrough, finished, promises } = require('node:stream');
    await settle(
      () => promises.finished(new PassThrough().end().resume()),
      () => promises.finished(new PassThrough().destroy()),
      () => require('node:util').promisify(finished)(new PassThrough().destroy(new RangeError('x'))),
      () => promises.finished('text'),
    );
  },
  'streams and generators compose': async ({ require }) => {
    const { compose, Duplex, Readable } = require('node:stream');
    async function* twice(source) {
      for await (const chunk of source) yield `${chunk}${chunk}`;
    }
    console.log(await compose(twice, Duplex.from(twice)).end('a').toArray());
    console.log(await Readable.from(['b']).compose(twice).toArray());
  },
  'the two sides of a duplex pair are connected': async ({ require }) => {
    const [near, far] = require('node:stream').duplexPair();
    far.on('data', (chunk) => far.write(`re: ${chunk}`)).on('end', () => far.end());
    console.log(await require('node:stream/consumers').text(near.end('hello')));
  },
  'a stream is destroyed by a break or by disposal': async ({ require }) => {
    const { Readable, Writable } = require('node:stream');
    const source = Readable.from([1, 2, 3]);
    for await (const value of source.iterator({ destroyOnReturn: false })) if (value) break;
    console.log(source.destroyed);
    for await (const value of source) if (value) break;
    const sink = new Writable();
    await sink[Symbol.asyncDispose]();
    console.log(source.destroyed, sink.destroyed, sink.errored.name);
  },
  'consumers gather a stream in every form': async ({ require, settle }) => {
    const consumers = require('node:stream/consumers');
    const bytes = Buffer.from('{"a":"✓"}');
    const source = () => require('node:stream').Readable.from([bytes.subarray(0, 7), bytes.subarray(7)]);
    for (const name of ['text', 'json', 'buffer', 'bytes', 'arrayBuffer', 'blob'])
      console.log(await consumers[name](source()));
    await settle(
      () => consumers.text(new Blob(['web']).stream()),
      () => consumers.json(require('node:stream').Readable.from(['{'])),
      () => consumers.text(require('node:stream').Readable.from([{}])),
    );
  },
  'a readable becomes a web stream': async ({ require, settle }) => {
    const { Readable } = require('node:stream');
    console.log(await Array.fromAsync(Readable.toWeb(Readable.from(['ab', 'c'], { objectMode: false }))));
    console.log(await Array.fromAsync(Readable.toWeb(Readable.from([{ a: 1 }]))));
    const [endless, failing] = [
      new Readable({ read() {} }),
      new Readable({ read: () => failing.destroy(new RangeError('x')) }),
    ];
    await Readable.toWeb(endless).cancel();
    await settle(
      () => endless.destroyed,
      () => Readable.toWeb(failing).getReader().read(),
      () => Readable.toWeb({}),
    );
  },
  'a web stream becomes a readable': async ({ require, settle }) => {
    const { Readable } = require('node:stream');
    const cancel = (reason) => console.log('canceled', reason.message);
    await settle(
      () => Readable.fromWeb(new Blob(['é']).stream(), { encoding: 'utf8' }).toArray(),
      () => Readable.fromWeb(ReadableStream.from([1, 2]), { objectMode: true }).toArray(),
      () => Readable.fromWeb(new ReadableStream({ pull: (to) => to.error(new RangeError('x')) })).toArray(),
      () => Readable.fromWeb(new ReadableStream({ cancel })).destroy(new Error('enough')).toArray(),
      () => Readable.fromWeb(null),
    );
  },
  'a writable converts to and from a web stream': async ({ require, settle }) => {
    const { Readable, Writable, promises } = require('node:stream');
    await ReadableStream.from(['a', 'b']).pipeTo(Writable.toWeb(require('node:fs').createWriteStream('out')));
    const sink = new WritableStream({ write: (chunk) => console.log(`${chunk}`), close: () => console.log('closed') });
    const refusing = new WritableStream({ write: () => Promise.reject(new RangeError('x')) });
    await settle(
      () => promises.pipeline(Readable.from(['c', 'd']), Writable.fromWeb(sink)),
      () => promises.pipeline(Readable.from(['e']), Writable.fromWeb(refusing)),
      () => ReadableStream.from(['f']).pipeTo(Writable.toWeb(require('node:fs').createWriteStream('no/out'))),
    );
  },
  'a duplex converts to and from a web transform': async ({ require }) => {
    const { Duplex, PassThrough, promises } = require('node:stream');
    const { text } = require('node:stream/consumers');
    const upper = () => new TransformStream({ transform: (chunk, to) => to.enqueue(`${chunk}`.toUpperCase()) });
    console.log(await text(Duplex.fromWeb(upper()).end('one')));
    console.log(await text(ReadableStream.from(['two']).pipeThrough(Duplex.toWeb(new PassThrough()))));
    console.log(await promises.pipeline(ReadableStream.from(['three']), upper(), text));
  },
  'a decoder holds back part of a character': ({ require }) => {
    const { StringDecoder } = require('node:string_decoder');
    for (const encoding of ['utf8', 'utf16le', 'base64', 'base64url', 'hex', 'latin1', 'ascii']) {
      const decoder = new StringDecoder(encoding);
      const bytes = Buffer.from('a✓😀é?', encoding === 'utf16le' ? encoding : 'utf8');
      const pieces = bytes.toString('hex').match(encoding === 'utf16le' ? /..../g : /../g);
      console.log(
        encoding,
        JSON.stringify([...pieces.map((piece) => decoder.write(Buffer.from(piece, 'hex'))), decoder.end()]),
      );
    }
  },
  'a decoder replaces what is broken or cut short': ({ require }) => {
    const { StringDecoder } = require('node:string_decoder');
    for (const chunks of ['e29c', 'e2 41', 'f09f 98 e29c93', 'ff 80', 'c3 c3 a9', '41f0 9f']) {
      const decoder = new StringDecoder();
      const texts = chunks.split(' ').map((hex) => decoder.write(Buffer.from(hex, 'hex')));
      console.log(texts, decoder.lastNeed, decoder.lastTotal, decoder.end(), decoder.end(Buffer.from('ok')));
    }
  },
  'a decoder names its encoding and checks its input': ({ require, show }) => {
    const { StringDecoder } = require('node:string_decoder');
    show(
      () => ['UTF-8', 'ucs2', 'binary', undefined].map((name) => new StringDecoder(name).encoding),
      () => new StringDecoder().write(new Uint16Array([0x6968])),
      () => new StringDecoder('utf9'),
      () => new StringDecoder().write(5),
    );
  },
};
