/** Realistic scripts that use several of Node's modules together. */

/** Whole jobs, as real scripts do them, that cross several of Node's modules. */
export default {
  'modules load and work after a script has added to the prototypes': async ({ require }) => {
    for (const { prototype } of [Object, Array, Function, String]) Object.assign(prototype, { added: 'text' });
    const names =
      'assert buffer crypto events fs/promises http https os path querystring readline stream/web timers url';
    for (const name of names.split(' ')) console.log(name, Object.hasOwn(require(name), 'added'));
    const [fs, zlib, util] = [require('node:fs'), require('node:zlib'), require('node:util')];
    await require('node:stream/promises').pipeline(['text'], zlib.createGzip(), fs.createWriteStream('a.gz'));
    console.log(String(zlib.gunzipSync(fs.readFileSync('a.gz'))), fs.globSync('*.gz'), util.inspect({ a: [1] }));
    console.log(
      require('node:crypto').hash('sha256', 'a'),
      structuredClone({ a: 1 }),
      new URL('http://a.test/?b=1').search,
    );
    console.log((await (await fetch(`${process.env.A}/bytes/20`)).blob()).size);
    console.table([{ a: 1 }]);
  },
  'a download is hashed, compressed and saved in one pipeline, and read back by lines': async ({ require }) => {
    const [fs, zlib, http] = [require('node:fs'), require('node:zlib'), require('node:http')];
    const { pipeline } = require('node:stream/promises');
    const [response] = await require('node:events').once(http.get(`${process.env.A}/bytes/300000`), 'response');
    const hash = require('node:crypto').createHash('sha256');
    response.on('data', (chunk) => hash.update(chunk));
    await pipeline(response, zlib.createGzip(), fs.createWriteStream('a.gz'));
    const input = fs.createReadStream('a.gz').pipe(zlib.createGunzip());
    for await (const line of require('node:readline').createInterface({ input })) console.log(line.length);
    console.log(hash.digest('hex'));
  },
  'the body of a fetch passes through web streams and Node streams into a file': async ({ require }) => {
    const [fs, { Readable, Writable }] = [require('node:fs'), require('node:stream')];
    const { pipeline } = require('node:stream/promises');
    const { CompressionStream } = require('node:stream/web');
    const body = async () => (await fetch(`${process.env.A}/bytes/200000`)).body;
    await pipeline(await body(), fs.createWriteStream('direct'));
    await (await body()).pipeTo(Writable.toWeb(fs.createWriteStream('piped')));
    const zipped = Readable.fromWeb((await body()).pipeThrough(new CompressionStream('gzip')));
    await pipeline(zipped, require('node:zlib').createGunzip(), fs.createWriteStream('round'));
    await fs.promises.writeFile('written', await body());
    await pipeline(await body(), new TextDecoderStream(), fs.createWriteStream('decoded'));
    console.log(fs.readdirSync('.').map((name) => fs.statSync(name).size));
  },
  'a file is uploaded as a stream, as a blob and in a form': async ({ require }) => {
    const fs = require('node:fs');
    const url = `${process.env.A}/mirror`;
    fs.writeFileSync('a.txt', 'é'.repeat(100_000));
    const send = (body) => fetch(url, { method: 'POST', body, duplex: 'half' });
    const form = new FormData();
    form.set('file', await fs.openAsBlob('a.txt'), 'a.txt');
    console.log((await (await send(fs.createReadStream('a.txt'))).text()).length);
    console.log((await (await send(form)).formData()).get('file').size);
    const request = fs.createReadStream('a.txt').pipe(require('node:http').request(url, { method: 'PUT' }));
    const [response] = await require('node:events').once(request, 'response');
    console.log((await require('node:stream/consumers').text(response)).length);
  },
  'standard input is encrypted, decrypted and signed as a stream': async ({ require }) => {
    const [fs, crypto] = [require('node:fs'), require('node:crypto')];
    const { pipeline } = require('node:stream/promises');
    const [key, iv] = [crypto.scryptSync('secret', 'salt', 32), Buffer.alloc(12)];
    const cipher = crypto.createCipheriv('aes-256-gcm', key, iv);
    await pipeline(process.stdin, cipher, fs.createWriteStream('sealed'));
    const decipher = crypto.createDecipheriv('aes-256-gcm', key, iv).setAuthTag(cipher.getAuthTag());
    await pipeline(fs.createReadStream('sealed'), decipher, process.stdout, { end: false });
    await pipeline(fs.createReadStream('sealed'), crypto.createHmac('sha1', key).setEncoding('hex'), process.stdout);
  },
  'a pipeline whose middle fails closes both files, and says why': async ({ require, explain }) => {
    const fs = require('node:fs');
    fs.writeFileSync('bad.gz', 'not gzip');
    const streams = [fs.createReadStream('bad.gz'), require('node:zlib').createGunzip(), fs.createWriteStream('out')];
    await explain(() => require('node:stream/promises').pipeline(streams));
    console.log(streams.map((stream) => [stream.constructor.name, stream.destroyed]));
  },
  'a stack has as many frames as the script asks for': () => {
    Error.stackTraceLimit = 20;
    const deep = (depth) => (depth ? deep(depth - 1) : new Error('x').stack.split('\n').length);
    console.log(deep(30));
  },
  'a file is copied into folders that do not exist yet': async ({ require }) => {
    const fs = require('node:fs');
    fs.cpSync(__filename, 'a/b/c');
    await fs.promises.cp(__filename, 'd/e/f');
    console.log(fs.readdirSync('.', { recursive: true }).sort());
  },
  'only a folder can be renamed from or to a path that ends in a slash': async ({ require, explain }) => {
    const fs = require('node:fs');
    fs.writeFileSync('file', '');
    fs.mkdirSync('folder');
    const moves = ['file new/', 'file/ new', 'absent/ new', 'folder/ moved/'];
    await explain(...moves.map((move) => () => fs.renameSync(...move.split(' '))));
  },
  'a recursive mkdir takes a path that ends in a dot or a slash': ({ require, show }) => {
    const fs = require('node:fs');
    const paths = ['g/.', 'g/.', 'h/i/.', 'j/', 'k/./l', './m//n/', '.'];
    show(...paths.map((path) => () => fs.mkdirSync(path, { recursive: true })));
    console.log(fs.readdirSync('.', { recursive: true }).sort());
  },
  "an error of Node's has its code in its text and at the top of its stack": async ({ require }) => {
    const [fs, { Writable }] = [require('node:fs'), require('node:stream')];
    const attempts = [
      () => fs.readFileSync('absent'),
      () => require('node:path').join(1),
      () => Buffer.alloc(1).readUInt8(3),
      () => new Writable().write(null),
      () => require('node:assert').ok(false, 'no'),
      () => require('node:util').parseArgs({ args: ['--x'] }),
      () => require('node:crypto').randomInt(2, 1),
      () => require('node:zlib').gunzipSync('text'),
      () => new URL('nowhere'),
      () => require('node:timers/promises').setTimeout(1, 1, { signal: AbortSignal.abort() }),
    ];
    const head = (text) => text.split(': ')[0];
    for (const attempt of attempts) {
      await Promise.try(attempt).catch((error) => {
        console.log([`${error}`, error.stack, require('node:util').inspect(error)].map(head), error.name);
      });
    }
  },
  'the listeners of a signal can be listed': ({ require }) => {
    const { signal } = new AbortController();
    signal.addEventListener('abort', function stop() {});
    console.log(require('node:events').getEventListeners(signal, 'abort'));
  },
  'a subclass of Console overrides its methods': ({ require }) => {
    class Tagged extends require('node:console').Console {
      log(...args) {
        super.log('[tag]', ...args);
      }
    }
    const tagged = new Tagged(process.stdout);
    const { log, info } = tagged;
    log('a');
    info('b');
    tagged.count();
    tagged.group('c');
    tagged.table(1);
  },
  'a Console ignores the errors of its stream, unless it is told not to': async ({ require, show }) => {
    const { Writable } = require('node:stream');
    const failing = (write, ignoreErrors) => new console.Console({ stdout: new Writable({ write }), ignoreErrors });
    const throws = () => JSON.parse('{');
    show(
      () => failing(throws).log('a'),
      () => failing(throws, false).log('a'),
      () => failing((_chunk, _encoding, done) => done(new Error('full'))).log('a'),
    );
    await require('node:timers/promises').setTimeout(1);
    console.log('goes on');
  },
  'a replaced console.log also gets what count, group and table print': () => {
    const { log } = console;
    console.log = (...args) => log('>', ...args);
    console.count();
    console.group('a');
    console.table(1);
    console.info('b');
  },
  'a Console and a zlib stream can be made without new': async ({ require }) => {
    console.Console(process.stdout).log(console instanceof console.Console);
    const zlib = require('node:zlib');
    const stream = zlib.Gzip({ level: 1 }).end('text');
    console.log(stream instanceof zlib.Gzip, `${zlib.gunzipSync(Buffer.concat(await stream.toArray()))}`);
  },
};
