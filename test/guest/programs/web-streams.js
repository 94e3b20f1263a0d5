/** Differential tests of web streams. */
export default {
  'has every class, as a global and in stream/web': ({ require }) => {
    const web = require('node:stream/web');
    for (const name of Object.keys(web)
      .filter((name) => !/ompression/.test(name))
      .sort())
      console.log(name, web[name].name, web[name] === globalThis[name]);
  },
  'prints a stream with its state': async () => {
    const closed = new ReadableStream({ type: 'bytes', start: (controller) => controller.close() });
    closed.getReader();
    console.log(new ReadableStream(), closed, new WritableStream(), new CountQueuingStrategy({ highWaterMark: 2 }));
    console.log(new TransformStream(), `${closed}`);
  },
  'pulls up to the high-water mark': async () => {
    for (const strategy of [
      undefined,
      new CountQueuingStrategy({ highWaterMark: 3 }),
      new ByteLengthQueuingStrategy({ highWaterMark: 10 }),
      { highWaterMark: 4, size: () => 2 },
    ]) {
      const sizes = [];
      const pull = (controller) => {
        sizes.push(controller.desiredSize);
        controller.enqueue(new Uint8Array(4));
      };
      new ReadableStream({ pull }, strategy);
      await new Promise(setImmediate);
      console.log(sizes);
    }
  },
  'is made from an iterable, and stops it on a break': async () => {
    async function* count() {
      try {
        for (let n = 0; ; n++) yield n;
      } finally {
        console.log('stopped');
      }
    }
    const stream = ReadableStream.from(count());
    for await (const n of stream.values({ preventCancel: true })) if (n === 1) break;
    for await (const n of stream) if (console.log(n) ?? n === 3) break;
    console.log(stream.locked, await Array.fromAsync(ReadableStream.from([Promise.resolve('a'), 'b'])));
  },
  'transforms, flushes and writes in order': async () => {
    const upper = new TransformStream({
      start: (controller) => controller.enqueue('<'),
      transform: async (text, controller) => controller.enqueue(text.toUpperCase()),
      flush: (controller) => controller.enqueue('>'),
    });
    const sink = new WritableStream({ write: (text) => console.log(text), close: () => console.log('closed') });
    await ReadableStream.from(['a', 'b']).pipeThrough(upper).pipeTo(sink);
  },
  'propagates an error down a pipe and a cancellation up it': async () => {
    const tell = (what) => (reason) => console.log(what, reason.message);
    const fail = (message) => () => Promise.reject(new Error(message));
    await new ReadableStream({ pull: fail('source') })
      .pipeTo(new WritableStream({ abort: tell('abort') }))
      .catch(tell('pipe'));
    const source = new ReadableStream({ pull: (controller) => controller.enqueue(1), cancel: tell('cancel') });
    await source.pipeTo(new WritableStream({ write: fail('sink') })).catch(tell('pipe'));
  },
  'stops a pipe at a signal': async () => {
    const controller = new AbortController();
    const source = new ReadableStream({ start: (own) => own.enqueue(1), cancel: (why) => console.log('cancel', why) });
    const sink = new WritableStream({ write: () => controller.abort('enough') });
    await source.pipeTo(sink, { signal: controller.signal, preventAbort: true }).catch(console.log);
    console.log(sink.locked, source.locked);
  },
  'cancels the source of a tee once both branches are': async () => {
    const source = new ReadableStream({ start: (controller) => controller.enqueue('x'), cancel: console.log });
    const readers = source.tee().map((branch) => branch.getReader());
    for (const reader of readers) console.log(Object.entries(await reader.read()).sort());
    await Promise.all(readers.map((reader, index) => reader.cancel(index)));
  },
  'notifies a writer of backpressure and of an abort': async () => {
    const start = ({ signal }) => signal.addEventListener('abort', () => console.log('signal', signal.reason));
    const writer = new WritableStream(
      { start, write: () => new Promise(setImmediate) },
      { highWaterMark: 2 },
    ).getWriter();
    const writes = [1, 2, 3].map((chunk) => writer.write(chunk));
    console.log(writer.desiredSize);
    await writer.ready;
    console.log(writer.desiredSize);
    await Promise.all(writes);
    await writer.abort('why');
    await writer.closed.catch(console.log);
  },
  "fills a reader's buffer from a byte source": async () => {
    let next = 0;
    const pull = ({ byobRequest }) => {
      byobRequest.view[0] = ++next;
      byobRequest.respond(1);
    };
    const stream = new ReadableStream({ type: 'bytes', autoAllocateChunkSize: 4, pull });
    const [reader, given] = [new ReadableStreamBYOBReader(stream), new Uint8Array(8)];
    console.log((await reader.read(given, { min: 3 })).value, given.length);
    reader.releaseLock();
    console.log((await stream.getReader().read()).value);
  },
  'rejects operations that its state does not allow': async () => {
    const locked = new ReadableStream();
    const reader = locked.getReader();
    for (const attempt of [
      () => locked.getReader(),
      () => locked.cancel(),
      () => Promise.all([reader.read(), reader.releaseLock()]),
      () => new ReadableStream().getReader({ mode: 'byob' }),
      () => new ReadableStream({}, { highWaterMark: -1 }),
      () => new ReadableStream({ start: (controller) => [controller.close(), controller.enqueue(1)] }),
      () => new ReadableStreamDefaultController(),
    ])
      await Promise.try(attempt).catch((error) => console.log(error.name));
  },
  'decodes text across chunks, in any encoding': ({ settle }) => {
    const decode = (chunks, ...args) =>
      Array.fromAsync(
        ReadableStream.from(chunks.map((bytes) => Uint8Array.from(bytes))).pipeThrough(new TextDecoderStream(...args)),
      );
    const { encoding, fatal, ignoreBOM } = new TextDecoderStream('latin1', { fatal: true });
    return settle(
      () => [
        encoding,
        fatal,
        ignoreBOM,
        new TextEncoderStream().encoding,
        new TextEncoderStream() instanceof TransformStream,
      ],
      () =>
        decode([
          [0xef, 0xbb],
          [0xbf, 0xe2],
          [0x9c, 0x93, 0xe2],
        ]),
      () => decode([[0x61], [0, 0x62, 0]], 'utf-16le'),
      () => decode([[0xe2]], 'utf-8', { fatal: true }),
    );
  },
};
