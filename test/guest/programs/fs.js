/** Differential tests of `node:fs`. */
export default {
  'writes, appends and reads whole files': ({ require, show }) => {
    const fs = require('node:fs');
    fs.writeFileSync('a.txt', 'é');
    fs.appendFileSync('a.txt', Buffer.from([0xff, 0]));
    fs.writeFileSync('a.txt', '6869', { flag: 'a', encoding: 'hex' });
    fs.writeFileSync('empty', '');
    fs.writeFileSync('large', Buffer.alloc(3_000_001, 'abc'));
    show(
      () => [fs.readFileSync('a.txt'), fs.readFileSync('./a.txt', 'base64'), fs.readFileSync('empty')],
      () => fs.readFileSync(require('node:url').pathToFileURL('a.txt'), { encoding: 'utf8' }),
      () => [
        fs.readFileSync(Buffer.from('large')).length,
        fs.existsSync('large'),
        fs.existsSync('no'),
        fs.existsSync(),
      ],
    );
  },
  'fails with the same codes and messages as Node': ({ require }) => {
    const fs = require('node:fs');
    fs.mkdirSync('dir/full', { recursive: true });
    fs.writeFileSync('file', 'x');
    for (const [name, ...args] of [
      ['readFile', 'no'],
      ['readFile', ''],
      ['readFile', 'dir'],
      ['readFile', 'file/x'],
      ['readFile', 'file/'],
      ['readFile', 'x'.repeat(300)],
      ['writeFile', 'no/x', ''],
      ['writeFile', 'dir', ''],
      ['writeFile', 'new/', ''],
      ['writeFile', 'file', '', { flag: 'wx' }],
      ['mkdir', 'dir'],
      ['mkdir', 'no/x'],
      ['mkdir', 'file', { recursive: true }],
      ['mkdir', 'file/x', { recursive: true }],
      ['rmdir', 'dir'],
      ['rmdir', 'file'],
      ['unlink', 'no'],
      ['readdir', 'file'],
      ['readdir', 'no'],
      ['stat', 'no'],
      ['stat', 'file/'],
      ['rename', 'no', 'b'],
      ['rename', 'file', 'dir'],
      ['rename', 'dir', 'file'],
      ['rename', 'dir', 'dir/full/x'],
      ['copyFile', 'no', 'b'],
      ['access', 'no'],
      ['readlink', 'file'],
      ['rm', 'no'],
      ['close', 99],
    ]) {
      try {
        console.log(name, fs[`${name}Sync`](...args));
      } catch ({ code, syscall, path, message }) {
        console.log(name, code, syscall, path, message);
      }
    }
  },
  'rejects arguments of the wrong kind': ({ require, show }) => {
    const fs = require('node:fs');
    show(
      () => fs.readFileSync(),
      () => fs.readFileSync({}),
      () => fs.readFileSync('a\0b'),
      () => fs.readFileSync('a', 'nope'),
      () => fs.writeFileSync('a', {}),
      () => fs.writeFileSync('a', 5),
      () => fs.writeFileSync('a'),
      () => fs.openSync('a', 'q'),
      () => fs.readFile('a'),
      () => fs.readFile(null, () => {}),
      () => fs.closeSync('1'),
      () => fs.mkdirSync('a', { mode: -1 }),
      () => fs.readFileSync('x/'.repeat(50_000)),
      () => fs.renameSync('a', 'x'.repeat(1e6)),
      () => fs.readFileSync(new URL('https://a.example/')),
    );
  },
  'makes, lists, copies and removes folders': ({ require, show }) => {
    const fs = require('node:fs');
    show(
      () => fs.mkdirSync(`${process.cwd()}/a/b/c`, { recursive: true }),
      () => fs.mkdirSync('a/b/', { recursive: true }),
    );
    for (const name of ['a/z.txt', 'a/b/y.txt', 'a/é.txt']) fs.writeFileSync(name, name);
    fs.cpSync('a', 'copy', { recursive: true, filter: (from) => !from.endsWith('z.txt') });
    fs.renameSync('a/b', 'moved');
    fs.copyFileSync('a/z.txt', 'moved/z.txt');
    show(
      () => [fs.readdirSync('a'), fs.readdirSync('.', { recursive: true }).sort(), fs.readdirSync('a', 'buffer')],
      () =>
        fs
          .readdirSync('moved', { withFileTypes: true })
          .map((entry) => [entry.name, entry.parentPath, entry.isDirectory()]),
      () => fs.rmSync('a'),
      () => [fs.rmSync('a', { recursive: true }), fs.rmSync('a', { force: true }), fs.existsSync('a')],
      () => [/^t-\w{6}$/.test(fs.mkdtempSync('t-')), fs.realpathSync('moved/../copy')],
    );
  },
  'reports and changes the status of a file': ({ require }) => {
    const fs = require('node:fs');
    fs.writeFileSync('a', 'four');
    fs.chmodSync('a', '755');
    fs.truncateSync('a', 2);
    fs.utimesSync('a', 5, new Date(86_400_000));
    const stats = fs.statSync('a');
    console.log(
      stats.size,
      stats.mode.toString(8),
      stats.mtime,
      stats.mtimeMs,
      stats.isFile(),
      stats instanceof fs.Stats,
    );
    console.log(
      fs.lstatSync('.').isDirectory(),
      fs.statSync('no', { throwIfNoEntry: false }),
      fs.accessSync('a', fs.constants.X_OK),
    );
  },
  'reads and writes through descriptors': ({ require, show }) => {
    const fs = require('node:fs');
    const fd = fs.openSync('a', 'w+');
    const buffer = Buffer.alloc(6);
    show(
      () => [fs.writeSync(fd, 'hello'), fs.writeSync(fd, Buffer.from('XYZ'), 1, 2, 8), fs.writeSync(fd, '!')],
      () => [
        fs.readSync(fd, buffer, 1, 4, 3),
        buffer,
        fs.readSync(fd, buffer),
        fs.readSync(fd, buffer),
        fs.fstatSync(fd).size,
      ],
      () => fs.readSync(fd, buffer, 0, 7, 0),
      () => fs.closeSync(fd),
      () => fs.writeSync(fd, 'closed'),
      () => fs.writeSync(fs.openSync('a', 'r'), 'read only'),
    );
  },
  'calls back later, with the error first': ({ require }) => {
    const fs = require('node:fs');
    fs.writeFile('a', 'text', (...written) =>
      fs.readFile('a', 'utf8', (...read) =>
        fs.stat('no', (error) => fs.realpath.native('a', (...real) => console.log(written, read, error.code, real))),
      ),
    );
    console.log('first');
  },
  'offers promises and file handles': async ({ require, settle }) => {
    const fs = require('node:fs/promises');
    const handle = await fs.open('handle', 'w+');
    await settle(
      () => fs.mkdir('d'),
      () => fs.writeFile('d/a', ['one', Buffer.from('two')]),
      () => Promise.all([fs.readFile('d/a', 'utf8'), fs.readdir('d'), fs.access('d')]),
      () => fs.cp('d', 'e', { recursive: true, filter: async (from) => from === 'd' }),
      () => fs.readFile('no'),
      () => fs.readFile(),
      () => fs.readFile('d/a', { signal: AbortSignal.abort() }),
      async () => (await handle.write('abc')).bytesWritten,
      async () => (await handle.read(Buffer.alloc(2), 0, 2, 1)).buffer,
      () => handle.close(),
      () => handle.stat(),
      async () => (await Array.fromAsync(await fs.opendir('d'))).map(({ name }) => name),
      () => require('node:util').promisify(require('node:fs').readFile)('d/a'),
    );
  },
  'streams files': async ({ require, settle }) => {
    const fs = require('node:fs');
    const { pipeline } = require('node:stream/promises');
    fs.writeFileSync('a', 'é'.repeat(100_000));
    await settle(
      () => pipeline(fs.createReadStream('a'), fs.createWriteStream('b')),
      () => fs.createReadStream('b', { start: 2, end: 5, encoding: 'utf8' }).toArray(),
      () => new Promise((resolve) => fs.createWriteStream('log', { flags: 'a' }).end('line', () => resolve('ended'))),
      () => fs.createReadStream('no').toArray(),
    );
  },
};
