/** Differential tests of the `fs` functions for folders, links and metadata. */
export default {
  'a directory entry prints and answers as in Node': ({ require }) => {
    const fs = require('node:fs');
    fs.mkdirSync('top/sub', { recursive: true });
    fs.writeFileSync('top/sub/a.txt', '');
    for (const entry of fs.readdirSync('top', { withFileTypes: true, recursive: true }))
      console.log(entry, JSON.stringify(entry), entry instanceof fs.Dirent, entry.isFile(), entry.isSymbolicLink());
  },
  'a recursive mkdir returns the first new folder as it was written': ({ require, show }) => {
    const fs = require('node:fs');
    show(...['a/b/c', './a/d/', 'a//e/f', 'a/b', '', '/'].map((path) => () => fs.mkdirSync(path, { recursive: true })));
  },
  'a file is not removed as if it were a folder': ({ require, show }) => {
    const fs = require('node:fs');
    fs.writeFileSync('a', '');
    show(
      () => fs.unlinkSync('a/'),
      () => fs.rmSync('a/b', { force: true }),
      () => fs.rmdirSync('a', { recursive: true }),
      () => fs.accessSync('a', fs.X_OK),
    );
  },
  'names come in the encoding that is asked for': ({ require }) => {
    const fs = require('node:fs');
    fs.writeFileSync('é', '');
    console.log(['hex', 'latin1', 'buffer', 'utf8'].map((encoding) => fs.readdirSync('.', encoding)));
    console.log(Buffer.isBuffer(fs.realpathSync('é', 'buffer')), Buffer.isBuffer(fs.mkdtempSync('t', 'buffer')));
  },
  'an open folder is read in every form, and closes once': async ({ require, settle }) => {
    const fs = require('node:fs');
    fs.mkdirSync('d/e', { recursive: true });
    fs.writeFileSync('d/e/f', '');
    const dir = await fs.promises.opendir('d', { recursive: true });
    console.log(dir instanceof fs.Dir, dir.path, (await Array.fromAsync(dir, ({ name }) => name)).sort());
    const other = fs.opendirSync('d');
    await settle(
      () => dir.close(),
      () => new Promise((resolve) => other.read((error, entry) => resolve([error, entry.name]))),
      () => other.read(),
      () => other[Symbol.asyncDispose](),
      () => other.readSync(),
    );
  },
  'stats have the fields of Node, and dates on demand': ({ require }) => {
    const fs = require('node:fs');
    fs.writeFileSync('a', 'abc');
    const stats = fs.statSync('a');
    console.log(Object.keys(stats).join(), stats instanceof fs.Stats, stats.constructor.name);
    console.log(stats.mtime instanceof Date, Object.hasOwn(stats, 'mtime'), Object.keys(stats).at(-1));
  },
  'stats come as bigints': async ({ require }) => {
    const fs = require('node:fs');
    fs.writeFileSync('a', 'abc');
    fs.utimesSync('a', 1, 2.5);
    const stats = await fs.promises.stat('a', { bigint: true });
    console.log(Object.keys(stats).join(), stats.constructor.name, stats.isFile(), stats.isDirectory());
    console.log(stats.size, stats.mtimeMs, stats.mtimeNs, stats.atimeNs, stats.mtime);
  },
  'access and modification times are set separately': ({ require }) => {
    const fs = require('node:fs');
    const fd = fs.openSync('a', 'w');
    const times = ({ atime, mtime, ctimeMs }) => console.log(atime, mtime, ctimeMs > 1e12);
    fs.utimesSync('a', new Date('2020-01-02'), '86400');
    times(fs.statSync('a'));
    fs.futimesSync(fd, 5, 6.5);
    times(fs.fstatSync(fd));
    fs.lutimesSync('a', 7, 8);
    times(fs.lstatSync('a'));
  },
  'a change of entries or of content moves the time of modification': ({ require }) => {
    const fs = require('node:fs');
    fs.mkdirSync('d');
    for (const [path, change] of [
      ['d', () => fs.writeFileSync('d/a', '')],
      ['d/a', () => fs.writeFileSync('d/a', '')],
      ['d/a', () => fs.appendFileSync('d/a', 'x')],
      ['d', () => fs.appendFileSync('d/a', 'x')],
      ['d', () => fs.renameSync('d/a', 'd/b')],
      ['d', () => fs.unlinkSync('d/b')],
    ]) {
      fs.utimesSync(path, 1, 1);
      change();
      console.log(fs.statSync(path).mtimeMs > 1000);
    }
  },
  'the umask applies to the modes of new files and folders': ({ require }) => {
    const fs = require('node:fs');
    for (const mask of [0o077, 0, '027']) {
      process.umask(mask);
      fs.writeFileSync(`f${mask}`, '');
      fs.mkdirSync(`d${mask}`);
      console.log(process.umask(), ...['f', 'd'].map((kind) => fs.statSync(kind + mask).mode.toString(8)));
    }
    console.log(process.umask(0o022));
  },
  'chown to the current owner succeeds': async ({ require, settle }) => {
    const fs = require('node:fs');
    const fd = fs.openSync('a', 'w');
    const { uid, gid } = fs.statSync('a');
    await settle(
      () => fs.chownSync('a', uid, gid),
      () => fs.fchownSync(fd, -1, gid),
      () => fs.promises.lchown('a', process.getuid(), -1),
      () => fs.chownSync('a', 'root', 0),
    );
  },
  'cp keeps modes and times, and asks its filter': async ({ require }) => {
    const fs = require('node:fs');
    fs.mkdirSync('from/private', { recursive: true });
    fs.chmodSync('from/private', 0o700);
    fs.writeFileSync('from/private/run', 'x', { mode: 0o700 });
    fs.writeFileSync('from/skip.log', 'x');
    fs.utimesSync('from/private/run', 10, 20);
    const filter = async (path) => !path.endsWith('.log');
    await fs.promises.cp('from', 'deep/to', { recursive: true, preserveTimestamps: true, filter });
    const [folder, file] = ['deep/to/private', 'deep/to/private/run'].map((path) => fs.statSync(path));
    console.log(folder.mode.toString(8), file.mode.toString(8), file.mtimeMs, fs.readdirSync('deep/to'));
  },
  'a disposable folder removes itself': async ({ require }) => {
    const fs = require('node:fs');
    const [first, second] = [fs.mkdtempDisposableSync('a-'), await fs.promises.mkdtempDisposable('b-')];
    fs.writeFileSync(`${first.path}/file`, '');
    console.log(fs.readdirSync('.').map((name) => [name.slice(0, 2), name.length]));
    first[Symbol.dispose]();
    await second[Symbol.asyncDispose]();
    await second.remove();
    console.log(fs.readdirSync('.'));
  },
  'several buffers are written and read at once': async ({ require }) => {
    const fs = require('node:fs');
    const fd = fs.openSync('a', 'w+');
    console.log(fs.writevSync(fd, [Buffer.from('ab'), new Uint16Array([0x6463])]), fs.writevSync(fd, []));
    const buffers = [Buffer.alloc(1), Buffer.alloc(4)];
    console.log(fs.readvSync(fd, buffers, 1), buffers);
    console.log(await require('node:util').promisify(fs.readv)(fd, buffers, 0));
    fs.writev(fd, [Buffer.from('!')], 1, console.log);
  },
  'a file opens as a blob': async ({ require, settle }) => {
    const fs = require('node:fs');
    fs.writeFileSync('a.txt', 'héllo');
    const blob = await fs.openAsBlob('a.txt', { type: 'text/plain' });
    console.log(blob instanceof Blob, blob.size, blob.type, await blob.slice(1, 3).text());
    await settle(() => fs.openAsBlob('no'));
  },
  'the constants of files are those of Linux': ({ require }) => {
    const { constants } = require('node:fs');
    const portable = Object.keys(constants).filter((name) => /^(S_|[FRWX]_OK|COPYFILE|UV_DIRENT|O_RD|O_WR)/.test(name));
    console.log(portable.map((name) => `${name}=${constants[name]}`).join());
    console.log(require('node:fs/promises').constants === constants, require('node:constants').S_IFDIR);
  },
  'glob finds files by every kind of pattern': ({ require }) => {
    const fs = require('node:fs');
    for (const folder of ['src/deep/er', 'src/.hidden', 'docs']) fs.mkdirSync(folder, { recursive: true });
    for (const file of 'a.js b.ts .env src/c.js src/deep/d.js src/deep/er/e.md src/.hidden/f.js docs/1.md'.split(' '))
      fs.writeFileSync(file, '');
    const patterns =
      '* **/*.js ** src/** */ **/ *.{js,ts} docs/[0-9].md ?.js .* ./src/*.js src/../*.ts @(a|b).* a.js no/* src/**/er/* src/.hidden/* **/.hidden/*';
    for (const pattern of patterns.split(' ')) console.log(pattern, fs.globSync(pattern).sort().join());
    console.log(fs.globSync(['*.js', 'a.*']), fs.globSync(`${process.cwd()}/docs/*`));
  },
  'glob takes a folder, exclusions and file types': async ({ require, show }) => {
    const fs = require('node:fs');
    fs.mkdirSync('p/node_modules/x', { recursive: true });
    for (const file of ['p/a.js', 'p/b.js', 'p/node_modules/x/c.js']) fs.writeFileSync(file, '');
    const described = (entry) => `${require('node:path').resolve(entry.parentPath)} ${entry.name} ${entry.isFile()}`;
    show(
      () => fs.globSync('**/*.js', { cwd: 'p' }).sort(),
      () => fs.globSync('**/*.js', { exclude: ['**/node_modules/**', 'p/b.js'] }),
      () => fs.globSync('**/*.js', { exclude: (path) => path.includes('node_modules') }).sort(),
      () => fs.globSync('**/*.js', { exclude: (path) => path === 'node_modules' }).sort(),
      () => fs.globSync('p/*', { withFileTypes: true }).map(described).sort(),
      () => fs.globSync('*', { cwd: 'no' }),
      () => fs.globSync(5),
      () => fs.globSync('*', { exclude: 'p' }),
    );
    console.log((await Array.fromAsync(fs.promises.glob('p/*.js'))).sort());
    fs.glob('p/a*', console.log);
  },
  'symbolic links are followed, listed, copied and removed': ({ require, show }) => {
    const fs = require('node:fs');
    fs.mkdirSync('d');
    fs.writeFileSync('d/a', 'x');
    for (const [path, target] of Object.entries({ folder: 'd', file: 'folder/a', dangling: 'made', loop: 'loop' }))
      fs.symlinkSync(target, path);
    const here = (path) => path.replace(process.cwd(), '');
    show(
      () => [fs.readFileSync('file', 'utf8'), fs.readlinkSync('file'), here(fs.realpathSync('file'))],
      () => [fs.statSync('folder').isDirectory(), fs.lstatSync('folder').isSymbolicLink(), fs.lstatSync('file').size],
      () => fs.readdirSync('.', { withFileTypes: true }).flatMap((entry) => (entry.isSymbolicLink() ? entry.name : [])),
      () => [fs.existsSync('dangling'), fs.writeFileSync('dangling', 'y'), fs.readFileSync('made', 'utf8')],
      () => fs.readFileSync('loop'),
      () => fs.symlinkSync('d', 'file'),
      () => fs.writeFileSync('file', '', { flag: 'wx' }),
      () => fs.rmdirSync('folder'),
      () => fs.renameSync('d', 'folder/inner'),
      () => [fs.symlinkSync('a', 'd/b'), fs.cpSync('d', 'e', { recursive: true }), here(fs.readlinkSync('e/b'))],
      () => [fs.renameSync('folder', 'moved'), fs.rmSync('moved', { recursive: true }), fs.readdirSync('d')],
    );
  },
};
