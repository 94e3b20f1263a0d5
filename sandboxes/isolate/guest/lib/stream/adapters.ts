/** Adds `fromWeb` and `toWeb`, which convert between Node streams and web streams. readable-stream omits them. */
import type { Duplex, DuplexOptions, Readable, Writable } from 'node:stream';
import type { QueuingStrategy, ReadableStream, ReadableWritablePair, WritableStream } from 'node:stream/web';
import stream from 'readable-stream/lib/stream.js';
import { nextTick, notProvided } from '../../core/api.ts';
import { abortError, invalidTypeError } from '../support/errors.ts';
import { lazy } from '../support/lazy.ts';

type Done = (error?: Error | null) => void;
/** The options for a Node stream that wraps a web stream, and a function that stops the web stream early. */
type WebStreamAdapter = DuplexOptions & { stop(reason: unknown): Promise<unknown> };

/** Calls `done` in a new tick, so that an error in it is an uncaught exception and not a rejection. */
const settle = (work: Promise<unknown>, done: Done) =>
  void work.then(
    () => nextTick(done),
    (error) => nextTick(() => done(error)),
  );

/** A premature close is reported to a web stream as an abort. */
const toAbortError = (error: NodeJS.ErrnoException) =>
  error.code === 'ERR_STREAM_PREMATURE_CLOSE' ? abortError({ reason: error }) : error;

function adaptReadable(source: ReadableStream, nodeStream: () => Duplex | Readable): WebStreamAdapter {
  if (!source?.getReader) throw invalidTypeError('readableStream', 'an instance of ReadableStream', source);
  const reader = source.getReader();
  const fail = (error: Error) => nodeStream().destroy(error);
  reader.closed.catch(fail);
  return {
    read: () => void reader.read().then(({ done, value }) => nodeStream().push(done ? null : value), fail),
    stop: (reason) => reader.cancel(reason),
  };
}

function adaptWritable(sink: WritableStream, nodeStream: () => Duplex | Writable): WebStreamAdapter {
  if (!sink?.getWriter) throw invalidTypeError('writableStream', 'an instance of WritableStream', sink);
  const writer = sink.getWriter();
  const writeWhenReady = (chunk: unknown) => writer.ready.then(() => writer.write(chunk));
  writer.closed.catch((error) => nodeStream().destroy(error));
  return {
    write: (chunk, _encoding, done) => settle(writeWhenReady(chunk), done),
    final: (done) => settle(writer.close(), done),
    stop: (reason) => (reason ? writer.abort(reason) : writer.close()),
  };
}

function mergeAdapters(userOptions: DuplexOptions | undefined, ...adapters: WebStreamAdapter[]): object {
  const destroy = (error: Error | null, done: Done) =>
    settle(Promise.allSettled(adapters.map((adapter) => adapter.stop(error))), () => done(error));
  return Object.assign({}, userOptions, ...adapters, { destroy });
}

function readableFromWeb(source: ReadableStream, options?: DuplexOptions): Readable {
  const adapter = adaptReadable(source, () => nodeStream);
  const nodeStream: Readable = new stream.Readable(mergeAdapters(options, adapter));
  return nodeStream;
}

function writableFromWeb(sink: WritableStream, options?: DuplexOptions): Writable {
  const adapter = adaptWritable(sink, () => nodeStream);
  const nodeStream: Writable = new stream.Writable(mergeAdapters(options, adapter));
  return nodeStream;
}

function duplexFromWeb({ readable, writable }: ReadableWritablePair, options?: DuplexOptions): Duplex {
  const adapters = [adaptReadable(readable, () => nodeStream), adaptWritable(writable, () => nodeStream)];
  const nodeStream: Duplex = new stream.Duplex(mergeAdapters({ allowHalfOpen: false, ...options }, ...adapters));
  return nodeStream;
}

function readableToWeb(source: Readable, options?: { strategy?: QueuingStrategy; type?: string }): ReadableStream {
  if (!Object(source)._readableState) throw invalidTypeError('streamReadable', 'an stream.Readable', source);
  if (options?.type !== undefined) throw notProvided('The "type" option of Readable.toWeb');
  const { readableObjectMode: objectMode, readableHighWaterMark: highWaterMark } = source;
  let canceled = false;
  return new (lazy.webStreams().ReadableStream)(
    {
      start(controller) {
        source.pause().on('data', (chunk) => {
          if (canceled) return;
          // A copy, since a Buffer may share its memory with others.
          controller.enqueue(!objectMode && chunk instanceof Uint8Array ? new Uint8Array(chunk) : chunk);
          if ((controller.desiredSize ?? 0) <= 0) source.pause();
        });
        stream.finished(source, { writable: false }, (error) => {
          if (error) controller.error(toAbortError(error));
          else if (!canceled) controller.close();
        });
      },
      pull: () => void source.resume(),
      cancel(reason) {
        canceled = true;
        source.destroy(reason ?? abortError({ reason }));
      },
    },
    options?.strategy ?? { highWaterMark, size: (chunk) => (objectMode ? 1 : chunk.length) },
  );
}

function writableToWeb(sink: Writable): WritableStream {
  if (!Object(sink)._writableState) throw invalidTypeError('streamWritable', 'an stream.Writable', sink);
  const finished = stream.promises.finished(sink, { readable: false });
  let drained: PromiseWithResolvers<void> | undefined;
  sink.on('drain', () => drained?.resolve());
  return new (lazy.webStreams().WritableStream)(
    {
      start: (controller) =>
        void finished.catch((error) => {
          drained?.reject(toAbortError(error));
          controller.error(toAbortError(error));
        }),
      write(chunk) {
        drained = sink.write(chunk) ? undefined : Promise.withResolvers();
        return drained?.promise;
      },
      close() {
        sink.end();
        return finished;
      },
      abort: (reason) => void sink.destroy(reason),
    },
    { highWaterMark: sink.writableHighWaterMark },
  );
}

Object.assign(stream.Readable, { fromWeb: readableFromWeb, toWeb: readableToWeb });
Object.assign(stream.Writable, { fromWeb: writableFromWeb, toWeb: writableToWeb });
Object.assign(stream.Duplex, {
  fromWeb: duplexFromWeb,
  toWeb: (duplex: Duplex) => ({ readable: readableToWeb(duplex), writable: writableToWeb(duplex) }),
});
