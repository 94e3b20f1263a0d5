/** Differential tests of file descriptors, handles and streams. */
export default {
  'a handle reads and writes at positions': async ({ require }) => {
    const file = await require('node:fs/promises').open('a', 'w+');
    console.log(await file.write('hello world'), await file.write(Buffer.from('J'), 0, 1, 0));
    console.log(await file.read(Buffer.alloc(4), { position: 6 }), (await file.read({ position: 0 })).bytesRead);
    console.log(await file.writev([Buffer.from('!')]), await file.readv([Buffer.alloc(2)], 0));
    await file.truncate(5);
    console.log((await file.stat()).size, await file.sync(), await file.close(), file.fd);
  },
  'a handle gives its lines': async ({ require }) => {
    const fs = require('node:fs/promises');
    await fs.writeFile('a', 'one\r\n\ntwo ✓\nlast');
    for await (const line of (await fs.open('a')).readLines()) console.log([line]);
    console.log(await Array.fromAsync((await fs.open('a')).readLines({ start: 6 })));
  },
  'a handle gives one web stream': async ({ require, show }) => {
    const fs = require('node:fs/promises');
    await fs.writeFile('a', 'x'.repeat(200_000));
    const file = await fs.open('a');
    const chunks = await Array.fromAsync(file.readableWebStream());
    console.log(chunks[0].constructor.name, Buffer.concat(chunks).length);
    show(() => file.readableWebStream());
    await file.close();
  },
  'the streams of a handle close it, unless told not to': async ({ require }) => {
    const fs = require('node:fs/promises');
    const { once } = require('node:events');
    const file = await fs.open('a', 'w+');
    file.on('close', () => console.log('handle closed'));
    const kept = await fs.open('a', 'w');
    await once(kept.createWriteStream({ autoClose: false }).end('abcdef'), 'finish');
    console.log((await kept.stat()).size);
    const reading = file.createReadStream({ start: 2, encoding: 'utf8' }).on('data', console.log);
    await once(reading, 'close');
    console.log(file.fd);
  },
  'a closed handle rejects operations, and can be closed again': async ({ require }) => {
    const file = await require('node:fs/promises').open('a', 'w');
    await file[Symbol.asyncDispose]();
    for (const name of ['read', 'stat', 'readFile', 'writeFile', 'sync', 'close'])
      await file[name]().then(console.log, (error) => console.log(error.message, { ...error }));
  },
  'whole-file functions go on from the position of a handle': async ({ require }) => {
    const fs = require('node:fs/promises');
    const writing = await fs.open('a', 'w');
    await fs.writeFile(writing, 'ab');
    await writing.appendFile('cd');
    await writing.writeFile(['e', Buffer.from('f')]);
    const reading = await fs.open('a');
    await reading.read(Buffer.alloc(1));
    console.log(await fs.readFile(reading, 'utf8'), await reading.readFile());
    await Promise.all([writing.close(), reading.close()]);
  },
  'chunks that came before a failure stay written': async ({ require, settle }) => {
    const fs = require('node:fs/promises');
    async function* chunks() {
      yield 'first';
      throw new RangeError('broken');
    }
    await settle(
      () => fs.writeFile('a', chunks()),
      () => fs.appendFile('a', require('node:stream').Readable.from(['+', 'more'])),
      () => fs.readFile('a', 'utf8'),
    );
  },
  'a read stream emits its events in order': ({ require }) => {
    const fs = require('node:fs');
    fs.writeFileSync('a', 'abcdefg');
    const stream = fs.createReadStream('a', { highWaterMark: 3 });
    console.log(stream.pending, stream.fd, stream.path, stream.flags, stream instanceof fs.ReadStream);
    for (const name of ['open', 'ready', 'data', 'end', 'close'])
      stream.on(name, (value) => console.log(name, typeof value, stream.pending, stream.bytesRead));
  },
  'a write stream emits its events in order': ({ require }) => {
    const fs = require('node:fs');
    const stream = fs.createWriteStream('a', { highWaterMark: 4 });
    console.log(stream.constructor.name, stream instanceof fs.WriteStream, stream.write('ab'), stream.write('cdé'));
    for (const name of ['open', 'ready', 'finish', 'close'])
      stream.on(name, () => console.log(name, stream.bytesWritten));
    stream.on('drain', () => stream.end('!', (error) => console.log('ended', error)));
  },
  'a read stream keeps to its range, and to whole characters': async ({ require }) => {
    const fs = require('node:fs');
    fs.writeFileSync('a', '0123✓56789');
    for (const options of [{ start: 2, end: 6 }, { end: 0 }, { start: 10 }, { start: 99 }, { highWaterMark: 5 }])
      console.log(await fs.createReadStream('a', { encoding: 'utf8', ...options }).toArray());
    console.log(await fs.createReadStream('a', 'hex').toArray());
  },
  'a write stream takes flags, a start, a mode and an encoding': async ({ require, settle }) => {
    const fs = require('node:fs');
    const { finished } = require('node:stream/promises');
    const write = (options, text) => finished(fs.createWriteStream('a', options).end(text));
    await write({ mode: 0o600 }, 'abcdef');
    await write({ flags: 'a' }, 'g');
    await write({ flags: 'r+', start: 2, encoding: 'hex' }, '2a2a');
    await settle(() => write({ flags: 'wx' }, 'no'));
    console.log(fs.readFileSync('a', 'utf8'), fs.statSync('a').mode & 0o777);
  },
  'a stream that cannot open or read emits the error and closes': async ({ require }) => {
    const fs = require('node:fs');
    for (const make of [
      () => fs.createReadStream('no'),
      () => fs.createReadStream('.').resume(),
      () => fs.createWriteStream('no/a'),
    ]) {
      const stream = make().on('error', (error) => console.log(error.message));
      await new Promise((resolve) => stream.on('close', resolve));
      console.log(stream.destroyed, stream.errored.code);
    }
  },
  'a missing file with no error listener ends the program': ({ require }) => {
    process.on('exit', (code) => console.log('exit', code));
    require('node:fs').createReadStream('no');
  },
  'a stream on a descriptor leaves it open if asked': async ({ require, show }) => {
    const fs = require('node:fs');
    const { once } = require('node:events');
    const fd = fs.openSync('a', 'w');
    const stream = fs.createWriteStream(null, { fd, autoClose: false });
    await once(stream.end('x'), 'finish');
    show(() => [stream.path, fs.writeSync(fd, 'y')]);
    await new Promise((resolve) => stream.close(resolve) ?? stream.destroy());
    show(() => fs.writeSync(fd, 'z'));
  },
  'a signal or an early close stops a file stream': async ({ require, settle }) => {
    const fs = require('node:fs');
    fs.writeFileSync('a', 'x'.repeat(200_000));
    await settle(() => fs.createReadStream('a', { signal: AbortSignal.abort() }).toArray());
    const stream = fs.createReadStream('a');
    stream.once('data', ({ length }) => stream.close((error) => console.log(length, error?.code, stream.closed)));
  },
  'file streams can be inherited from, in the old way too': async ({ require }) => {
    const fs = require('node:fs');
    fs.writeFileSync('a', 'abc');
    function Old(...args) {
      fs.ReadStream.apply(this, args);
    }
    Old.prototype = Object.create(fs.ReadStream.prototype);
    class New extends fs.ReadStream {}
    for (const stream of [new Old('a'), new New('a'), new fs.ReadStream('a'), fs.ReadStream('a')])
      console.log(stream instanceof New, stream instanceof fs.ReadStream, await stream.toArray());
  },
  'a large file is copied through a transform': async ({ require }) => {
    const fs = require('node:fs');
    fs.writeFileSync('a', 'line\n'.repeat(300_000));
    async function* upper(source) {
      for await (const chunk of source) yield chunk.toUpperCase();
    }
    await require('node:stream/promises').pipeline(fs.createReadStream('a', 'utf8'), upper, fs.createWriteStream('b'));
    console.log(fs.statSync('b').size);
  },
};
