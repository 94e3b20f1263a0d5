/** Differential tests of `process`. */
export default {
  'has its arguments, variables and working directory': ({ require }) => {
    process.env.NUMBER = 5;
    console.log(process.argv.slice(2), process.argv[1] === __filename, process.cwd());
    console.log(process.env.GREETING, process.env.NUMBER, process.env.ABSENT, 'GREETING' in process.env);
    console.log(require('node:process') === process, process.stdout.isTTY, process.stdin.isTTY, String(process));
  },
  'changes folder': ({ require, show }) => {
    const fs = require('node:fs');
    fs.mkdirSync('sub');
    process.chdir('sub');
    fs.writeFileSync('here.txt', 'x');
    show(
      process.cwd,
      () => require('node:path').resolve('a'),
      () => process.chdir('absent'),
      () => process.chdir('here.txt'),
    );
  },
  'reads stdin by events': () => {
    let text = '';
    process.stdin
      .setEncoding('utf8')
      .on('data', (chunk) => {
        text += chunk;
      })
      .on('end', () => console.log([text]));
  },
  'reads stdin by iteration': async () => console.log(Buffer.concat(await Array.fromAsync(process.stdin))),
  'reads stdin when it is readable': () =>
    process.stdin.on('readable', () => {
      const chunk = process.stdin.read();
      if (chunk) console.log(chunk.length);
    }),
  'reads stdin as a file': ({ require }) => console.log([require('node:fs').readFileSync(0, 'utf8')]),
  'pipes stdin to stdout': () => process.stdin.pipe(process.stdout),
  'ends a pipeline in stdout': ({ require }) => require('node:stream/promises').pipeline(process.stdin, process.stdout),
  'writes text and bytes to stdout': ({ require, show }) => {
    process.stdout.setDefaultEncoding('utf8').cork();
    process.stdout.write('6869', 'hex');
    process.stdout.uncork();
    process.stdout.write(new Uint8Array([0xe2, 0x9c]));
    process.stdout.write(new Uint8Array([0x93]), () => console.log('written'));
    require('node:fs').writeSync(1, 'direct');
    show(
      () => process.stdout.write(5),
      () => process.stdout.write(null),
    );
  },
  'stops at exit, even inside try': () => {
    process.on('exit', (code) => console.log('exit', code));
    setTimeout(console.log, 1, 'timer');
    try {
      process.exit(3);
    } catch {
      console.log('catch');
    } finally {
      console.log('finally');
    }
  },
  'ends with exitCode once nothing is left': ({ show }) => {
    show(
      () => process.exit('x'),
      () => process.exit(1.5),
    );
    process.exitCode = 258;
    process.once('beforeExit', (code) => setTimeout(console.log, 1, 'more work', code));
  },
  'lets an exit listener change the code': () => {
    process.on('exit', () => {
      process.exitCode = 7;
    });
    console.log('done');
  },
  'exits with 1 after a throw in a timer': () => {
    process.on('exit', (code) => console.log(code));
    setTimeout(() => {
      throw new Error('late');
    });
    setTimeout(console.log, 200, 'never');
  },
  'exits with 1 after an unhandled rejection': () => {
    console.log('before');
    Promise.reject(new Error('lost'));
    setTimeout(console.log, 1, 'never');
  },
  'goes on where the errors have listeners': () => {
    process.on('uncaughtException', (error, origin) => console.log(origin, error.message));
    process.on('unhandledRejection', (error) => console.log('rejection', error.code ?? error));
    Promise.reject(Object.assign(new Error('a'), { code: 'MINE' }));
    setTimeout(() => Promise.reject('text'), 1);
    setTimeout(() => {
      throw new Error('thrown');
    }, 30);
    setTimeout(console.log, 60, 'alive');
  },
  'reports each of several rejections in one turn': () => {
    process.on('unhandledRejection', (error) => console.log(error.message));
    for (const name of ['a', 'b', 'c']) Promise.reject(new Error(name));
  },
  'lets a rejection be handled later in the same turn': async () => {
    const rejected = Promise.reject(new Error('soon handled'));
    console.log(new URL('https://loads.example/a-unit').host, Buffer.from('x'));
    await null;
    await rejected.catch((error) => console.log(error.message));
  },
  'has clocks and a measure of memory': () => {
    console.log(process.hrtime().length, typeof process.hrtime.bigint(), performance.now() >= 0, process.uptime() >= 0);
    console.log(Object.keys(process.memoryUsage()), process.memoryUsage().heapUsed > 0);
    console.log(new Date(0).toString(), (1234.5).toLocaleString('de-DE'));
  },
  'describes a machine': ({ require }) => {
    const os = require('node:os');
    console.log([os.EOL], os.endianness(), os.devNull, os.tmpdir(), os.platform() === process.platform);
    console.log([os.homedir(), os.hostname(), os.userInfo().username, os.cpus().length].map((value) => typeof value));
  },
};
