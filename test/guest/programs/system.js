/** Differential tests of the standard streams and system information. */
export default {
  'stdout becomes a real stream, and keeps its listeners and its write': ({ require }) => {
    const { stdout } = process;
    const write = stdout.write.bind(stdout);
    stdout.write = (text, ...rest) => write(`> ${text}`, ...rest);
    stdout.on('custom', console.log);
    const { Writable, Stream } = require('node:stream');
    stdout.emit('custom', stdout === process.stdout, stdout instanceof Writable, process.stderr instanceof Stream);
  },
  'stdout can be corked before any stream is loaded': () => {
    const { stdout } = process;
    console.log(stdout.writable, stdout.isTTY, stdout.columns, stdout.fd, stdout.destroyed);
    stdout.cork();
    stdout.write('6869', 'hex');
    stdout.write(Uint8Array.of(10), (error) => console.log('written', error));
    const { writableCorked } = stdout;
    stdout.uncork();
    console.log(writableCorked, stdout.writableHighWaterMark, stdout.writableLength);
  },
  'a pipeline runs from stdin to stdout': async ({ require }) => {
    const upper = new (require('node:stream').Transform)({
      transform: (chunk, _, done) => done(null, `${chunk}`.toUpperCase()),
    });
    await require('node:stream/promises').pipeline(process.stdin, upper, process.stdout);
    require('node:fs').writeFileSync('finished', '');
  },
  'stdout stays open after a pipe, or a pipeline that does not end it': async ({ require }) => {
    const { Readable, promises } = require('node:stream');
    await promises.pipeline(Readable.from(['a\n']), process.stdout, { end: false });
    Readable.from(['b\n'])
      .on('close', () => console.log('c'))
      .pipe(process.stdout);
  },
  'a generator is piped to stdout': async ({ require }) => {
    await require('node:stream/promises').pipeline(['a', 'b\n'], process.stdout);
    require('node:fs').writeFileSync('finished', '');
  },
  'a web stream is piped to stdout': ({ require }) =>
    new Blob(['web\n']).stream().pipeTo(require('node:stream').Writable.toWeb(process.stdout)),
  'stdin is read on demand': () => {
    process.stdin.setEncoding('utf8').on('readable', () => {
      for (let piece = process.stdin.read(8); piece !== null; piece = process.stdin.read(8)) console.log([piece]);
    });
    process.stdin.on('end', () => console.log('end', process.stdin.isTTY, process.stdin.setRawMode));
  },
  'stdin is consumed whole': async ({ require }) => {
    console.log([await require('node:stream/consumers').text(process.stdin)], require('node:tty').isatty(0));
  },
  'a warning has a type, a code and a detail': ({ show }) => {
    process.on('warning', (warning) => console.log(warning.message, { ...warning }));
    process.emitWarning('plain');
    process.emitWarning('old', 'DeprecationWarning', 'DEP1');
    process.emitWarning('rich', { type: 'Custom', code: 'C', detail: 'more' });
    process.emitWarning(new RangeError('an error'));
    process.noDeprecation = true;
    process.emitWarning('hidden', 'DeprecationWarning');
    show(
      () => process.emitWarning(5),
      () => process.emitWarning('x', 5),
    );
  },
  'the process accounts for its time and memory': ({ require, show }) => {
    const os = require('node:os');
    const before = process.cpuUsage();
    while (process.cpuUsage(before).user < 1000);
    console.log(Object.keys(before), os.freemem() > 0, os.totalmem() >= os.freemem(), process.availableMemory() > 0);
    show(
      () => process.hrtime(1),
      () => process.hrtime([1]),
    );
  },
  'the process names its versions and its built-in modules': ({ require, show }) => {
    console.log(parseInt(process.versions.node, 10), typeof process.versions.v8, process.features.require_module);
    show(
      () => process.getBuiltinModule('node:readline') === require('node:readline'),
      () => process.getBuiltinModule('lodash'),
      () => process.getBuiltinModule(5),
    );
  },
  'a failed change of directory names both': () => {
    try {
      process.chdir('no');
    } catch (error) {
      console.log(error.message, { ...error });
    }
  },
  'os has constants, and functions that turn into text': ({ require }) => {
    const os = require('node:os');
    const { signals, errno, priority } = os.constants;
    console.log(JSON.stringify(os.constants));
    console.log(signals.SIGINT, signals.SIGTERM, errno.ENOENT, { ...priority }, require('node:constants').EEXIST);
    console.log(`${os.platform}` === os.platform(), os.loadavg().length, typeof os.getPriority());
    Object.assign(process.env, { TMPDIR: '', TEMP: '/var/temp/' });
    console.log(os.tmpdir());
  },
  'Windows paths are taken apart and joined': ({ require }) => {
    const { win32, posix } = require('node:path');
    for (const text of ['C:\\a\\..\\b.txt', 'c:rel', '\\\\host\\share\\x', 'a/b\\', ''])
      console.log(
        JSON.stringify(
          ['normalize', 'dirname', 'basename', 'extname', 'parse', 'isAbsolute'].map((name) => win32[name](text)),
        ),
      );
    console.log(win32.join('a', '..', 'b/c'), win32.resolve('C:\\a', 'b'), win32.relative('C:\\a\\b', 'c:\\a\\c'));
    console.log(
      win32.format({ dir: 'C:\\d', name: 'n', ext: 'x' }),
      win32.toNamespacedPath('C:\\a'),
      win32.sep,
      win32.delimiter,
    );
    console.log(
      win32.resolve('x') === `${process.cwd()}/x`.replaceAll('/', '\\'),
      win32.posix === posix,
      require('node:path/win32') === win32,
    );
  },
  'a path is matched against a glob': ({ require, show }) => {
    const path = require('node:path');
    for (const pattern of ['*.js', '**/*.js', 'src/{a,b}.*', '!src/*', 'src/[!b].js', '**'])
      console.log(
        pattern,
        ['a.js', 'src/a.js', 'src/.a.js', './src/a.js'].map((text) => path.matchesGlob(text, pattern)),
      );
    show(
      () => path.win32.matchesGlob('src\\a.js', 'src/*.js'),
      () => path.matchesGlob('a'),
    );
  },
  'the error for a bad path names its argument position': ({ require }) => {
    const path = require('node:path');
    for (const [name, ...args] of [
      ['resolve', 'a', undefined],
      ['resolve', 1, '/a'],
      ['join', 'a', null],
      ['relative', 'a'],
      ['basename', 'a', 1],
    ]) {
      try {
        console.log(path[name](...args));
      } catch (error) {
        console.log(error.message);
      }
    }
  },
  'marks and measures are kept in order': ({ show }) => {
    console.log(performance.mark('b', { startTime: 30, detail: { n: 1 } }));
    performance.mark('a', { startTime: 10 });
    console.log(
      performance.measure('ab', 'a', 'b'),
      JSON.stringify(performance.measure('m', { end: 'b', duration: 5 })),
    );
    console.log(
      performance.getEntries().map(({ name }) => name),
      performance.getEntriesByName('a', 'mark').length,
    );
    performance.clearMarks('a');
    performance.clearMeasures();
    show(
      () => performance.getEntriesByType('mark').map((entry) => entry instanceof PerformanceMark),
      () => performance.measure('x', 'a'),
      () => performance.mark('x', { startTime: -1 }),
    );
  },
  'an observer receives measures later, in one batch': ({ require }) => {
    const { performance, PerformanceObserver } = require('node:perf_hooks');
    new PerformanceObserver((list, observer) => {
      console.log(list.getEntries().map(({ name, duration }) => [name, duration]));
      observer.disconnect();
    }).observe({ entryTypes: ['measure'] });
    performance.mark('ignored');
    for (const start of [1, 2]) performance.measure(`from ${start}`, { start, end: 5 });
    console.log('measured');
    setImmediate(() => {});
  },
  'a promised timer checks its options and can be aborted': async ({ require, settle }) => {
    const timers = require('node:timers/promises');
    const controller = new AbortController();
    setImmediate(() => controller.abort('enough'));
    await timers
      .setTimeout(60_000, null, { signal: controller.signal })
      .catch((error) => console.log(error.message, error.cause));
    await settle(
      () => timers.setTimeout(1, 'value', { ref: true }),
      () => timers.setTimeout(1, null, { signal: {} }),
      () => timers.setImmediate(null, { ref: 'no' }),
      () => timers.setTimeout(1, null, 'options'),
      () => timers.setTimeout('1'),
      () => timers.scheduler.wait(1),
    );
  },
  'a promised interval ends by a break or by a signal': async ({ require, settle }) => {
    const { setInterval } = require('node:timers/promises');
    let count = 0;
    for await (const value of setInterval(1, 'beat')) if (console.log(value) ?? ++count === 2) break;
    const controller = new AbortController();
    setImmediate(() => controller.abort());
    await settle(() => setInterval(60_000, null, { signal: controller.signal }).next());
  },
};
