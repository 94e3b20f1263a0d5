/** File system errors. Scripts print them, so their messages and fields must match Node's too. */

/** Scripts print these errors, so their words and fields count as well as their codes. */
export default {
  'a failed promise has the same message and fields as in Node': async ({ require }) => {
    const fs = require('node:fs/promises');
    await fs.mkdir('dir/full', { recursive: true });
    await fs.writeFile('file', 'x');
    const onMissing = 'readFile stat lstat access readdir opendir rmdir rm unlink realpath readlink truncate open';
    for (const [name, ...args] of [
      ...onMissing.split(' ').map((name) => [name, 'no']),
      ['writeFile', 'no/file', ''],
      ['writeFile', 'dir', ''],
      ['readFile', 'dir'],
      ['mkdir', 'dir'],
      ['mkdir', 'file', { recursive: true }],
      ['mkdir', 'file/a/b', { recursive: true }],
      ['rmdir', 'dir'],
      ['rmdir', 'file'],
      ['rm', 'dir'],
      ['unlink', 'dir'],
      ['readdir', 'file'],
      ['rename', 'no', 'other'],
      ['rename', 'file', 'dir'],
      ['rename', 'dir', 'file'],
      ['copyFile', 'no', 'other'],
      ['copyFile', 'file', 'no/other'],
      ['chmod', 'no', 0o600],
      ['chown', 'no', -1, -1],
      ['utimes', 'no', 1, 1],
    ])
      await fs[name](...args).catch((error) => console.log(name, error.message, JSON.stringify(error)));
  },
  'a failed callback gets the error as its only argument': async ({ require }) => {
    const fs = require('node:fs');
    for (const name of ['readFile', 'stat', 'readdir', 'unlink', 'open', 'realpath', 'rm', 'opendir']) {
      const results = await new Promise((resolve) => fs[name]('no/such', (...all) => resolve(all)));
      console.log(name, results.length, results[0].message);
    }
  },
  'a bad argument is named': ({ require }) => {
    const fs = require('node:fs');
    for (const [name, ...args] of [
      ['readFileSync'],
      ['readFileSync', {}],
      ['readFileSync', 'a', 'utf9'],
      ['readFileSync', 'a', 5],
      ['readFileSync', 'a\0'],
      ['writeFileSync', 'a', { a: 1 }],
      ['writeFileSync', 'a', 5],
      ['writeFileSync', 'a'],
      ['openSync', 'a', 'z'],
      ['mkdirSync', null],
      ['mkdirSync', 'a', { recursive: 'yes' }],
      ['rmSync', 'a', { recursive: 1 }],
      ['chmodSync', 'a', 'rw'],
      ['closeSync', 'a'],
      ['renameSync', 'a'],
      ['utimesSync', 'a', 'soon', 1],
      ['readFile', 'a'],
      ['createReadStream'],
      ['createReadStream', 'a', { start: 5, end: 1 }],
      ['createWriteStream', 'a', { start: -1 }],
    ]) {
      try {
        console.log(name, fs[name](...args));
      } catch (error) {
        console.log(name, error.name, error.code, error.message);
      }
    }
  },
  'a descriptor that is closed or opened the wrong way is EBADF': ({ require }) => {
    const fs = require('node:fs');
    const [writing, reading, closed] = [fs.openSync('a', 'w'), fs.openSync('a'), 999];
    for (const attempt of [
      () => fs.readSync(writing, Buffer.alloc(1)),
      () => fs.writeSync(reading, 'x'),
      () => fs.ftruncateSync(reading),
      () => fs.fstatSync(closed),
      () => fs.fdatasyncSync(closed),
      () => fs.closeSync(closed),
      () => fs.openSync('a', fs.constants.O_DIRECTORY),
    ]) {
      try {
        attempt();
      } catch (error) {
        console.log(error.message, error.errno, error.syscall, error.path);
      }
    }
  },
  'cp fails with the same messages as in Node': async ({ require }) => {
    const fs = require('node:fs');
    fs.mkdirSync('dir');
    for (const name of ['file', 'other']) fs.writeFileSync(name, name);
    const recursive = true;
    for (const args of [
      ['no', 'x'],
      ['dir', 'x'],
      ['file', 'file'],
      ['dir', 'dir/in', { recursive }],
      ['dir', 'file', { recursive }],
      ['file', 'dir'],
      ['file', 'other', { force: false, errorOnExist: true }],
    ]) {
      await fs.promises.cp(...args).catch((error) => console.log(error.name, error.code, error.message));
      try {
        fs.cpSync(...args);
      } catch (error) {
        console.log(error.name, error.code, error.message);
      }
    }
  },
  'rmSync and realpathSync say what is missing': ({ require }) => {
    const fs = require('node:fs');
    fs.mkdirSync('dir');
    for (const attempt of [
      () => fs.rmSync('no'),
      () => fs.rmSync('dir'),
      () => fs.rmSync('dir', { force: true }),
      () => fs.realpathSync('dir/no/deeper'),
      () => fs.realpathSync.native('dir/no/deeper'),
    ]) {
      try {
        attempt();
      } catch (error) {
        console.log(error.code, error.message);
      }
    }
  },
  'an aborted signal stops a read or a write': async ({ require, settle }) => {
    const fs = require('node:fs/promises');
    const signal = AbortSignal.abort();
    await settle(
      () => fs.writeFile('a', 'x', { signal }),
      () => fs.readFile('a', { signal }),
      () => fs.readFile('a', { signal: 'no' }),
    );
  },
};
