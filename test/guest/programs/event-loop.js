/** Differential tests of the event loop. */
const QUEUES = `const log = (text) => () => console.log(text);
  setImmediate(log('immediate'));
  process.nextTick(() => { console.log('tick'); queueMicrotask(log('microtask from a tick')); process.nextTick(log('second tick')); });
  Promise.resolve().then(() => { console.log('promise'); process.nextTick(log('tick from a promise')); }).then(log('second promise'));
  console.log('sync');`;

export default {
  'runs ticks first in CommonJS': { 'main.cjs': QUEUES },
  'runs promises first in a module': { 'main.mjs': QUEUES },
  'runs promises first after a top-level await': { 'main.mjs': `await new Promise((r) => setTimeout(r)); ${QUEUES}` },
  'runs promises first in CommonJS that a module imports': { 'main.mjs': "import './a.cjs';", 'a.cjs': QUEUES },
  'runs ticks first in a timer of a module': { 'main.mjs': `setTimeout(() => { ${QUEUES} });` },
  'runs ticks and promises between two timers, and between two immediates': () => {
    const task = (name) => () => {
      console.log(name);
      Promise.resolve().then(() => process.nextTick(console.log, `${name}: tick from a promise`));
      process.nextTick(console.log, `${name}: tick`);
    };
    setImmediate(task('a'));
    setImmediate(task('b'));
    setImmediate(() => [setTimeout(task('c')), setTimeout(task('d'))]);
  },
  'runs an immediate from an immediate after the timers that are due': () =>
    setImmediate(() => {
      setTimeout(console.log, 1, 'timer');
      setImmediate(console.log, 'immediate');
      for (const until = Date.now() + 5; Date.now() < until; );
    }),
  'runs an immediate before a timer, from the callback of a file operation': ({ require }) =>
    require('node:fs').stat('.', () => {
      setTimeout(console.log, 0, 'timer');
      setImmediate(console.log, 'immediate');
    }),
  'runs a timer during an endless chain of immediates': () => {
    let done = false;
    const spin = () => (done ? console.log('done') : setImmediate(spin));
    setTimeout(() => {
      done = true;
    }, 2);
    spin();
  },
  'lets one task cancel the next': () => {
    setImmediate(() => clearImmediate(immediate));
    const immediate = setImmediate(console.log, 'never');
    setTimeout(() => console.log(clearTimeout(timer)), 2);
    const timer = setTimeout(console.log, 2, 'never');
  },
  'alternates ticks and promises for as long as they go on': async () => {
    setImmediate(console.log, 'immediate');
    for (let round = 0; round < 2000; round++) await new Promise(process.nextTick);
    console.log('done');
  },
  'waits for work that nothing awaits': {
    'main.mjs': `import { writeFile } from 'node:fs/promises';
      setTimeout(() => fetch(process.env.A + '/status/200').then((r) => r.arrayBuffer()).then(() => writeFile('a', 'b')).then(() => console.log('done')), 5);`,
  },
  'does not wait for a promise that nothing can settle': () => {
    new Promise(() => {}).then(() => console.log('never'));
    process.on('exit', console.log);
  },
  'runs an unref-ed timer while the event loop is alive': () => {
    setTimeout(console.log, 1, 'unreferenced').unref();
    setTimeout(console.log, 30, 'referenced');
    setInterval(console.log, 60_000, 'never').unref();
  },
  'reports rejections after the ticks and before the next task, in order': () => {
    process.on('unhandledRejection', (error) => console.log(error.message));
    setImmediate(console.log, 'immediate');
    Promise.reject(new Error('first'));
    Promise.resolve().then(() => {
      Promise.reject(new Error('second'));
      process.nextTick(console.log, 'tick');
    });
  },
  'passes the original rejection reason to a listener': () => {
    const reasons = [
      Object.assign(new TypeError('x'), { extra: 1 }),
      5,
      Number.NaN,
      10n,
      'text',
      '',
      false,
      null,
      undefined,
    ];
    process.on('unhandledRejection', (reason) => console.log(Object.is(reason, reasons.shift())));
    for (const reason of reasons) Promise.reject(reason);
  },
  'treats a rejection as handled if a tick or a later promise adds the handler': () => {
    const [a, b] = [Promise.reject(new Error('a')), Promise.reject(new Error('b'))];
    process.nextTick(() => a.catch(({ message }) => console.log(message)));
    Promise.resolve()
      .then(() => {})
      .then(() => b.catch(({ message }) => console.log(message)));
  },
  'continues after a listener has handled an error from any kind of task': () => {
    process.on('uncaughtException', ({ message }, origin) => console.log(message, origin));
    const fail = (message) => {
      throw new Error(message);
    };
    process.nextTick(fail, 'tick');
    setImmediate(() => {
      queueMicrotask(() => fail('microtask'));
      setImmediate(fail, 'immediate');
      setImmediate(() => setTimeout(fail, 1, 'timer'));
    });
  },
  'keeps an interval whose callback threw': () => {
    let count = 0;
    process.on('uncaughtException', () => console.log(count));
    const interval = setInterval(() => {
      if (++count === 3) clearInterval(interval);
      throw new Error('x');
    }, 1);
  },
};
