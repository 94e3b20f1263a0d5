/** Differential tests of timers. */
export default {
  'runs ticks, then microtasks, then timers': () => {
    setTimeout(() => console.log('timer'));
    Promise.resolve().then(() => {
      process.nextTick(() => console.log('tick from a promise'));
      console.log('promise');
    });
    queueMicrotask(() => console.log('microtask'));
    process.nextTick((word) => console.log(word), 'tick');
    console.log('sync', { loads: Buffer.from('more units') });
  },
  'runs an immediate before a timer that was set with it': () =>
    setTimeout(() => {
      setTimeout(() => console.log('timer'));
      setImmediate((word) => {
        console.log(word);
        Promise.resolve().then(() => console.log('between'));
      }, 'first');
      setImmediate(() => console.log('second'));
    }),
  'orders timers by delay, then by age': () => {
    // Only this timer is overtaken by later ones, so a pause between these lines cannot change the order.
    const overtaken = setTimeout(console.log, 30_000, 'never');
    for (const [name, delay] of Object.entries({ a: -1, b: 60, c: 60 })) setTimeout(console.log, delay, name);
    setTimeout(() => console.log('d', clearTimeout(overtaken)), 120);
  },
  'clears, repeats and unrefs timers': ({ show }) => {
    clearTimeout(setTimeout(console.log, 1, 'cleared'));
    clearTimeout(+setTimeout(console.log, 1, 'cleared by number'));
    clearImmediate(setImmediate(console.log, 'cleared'));
    clearTimeout(undefined);
    console.log(setTimeout(console.log, 60_000, 'never').unref().hasRef());
    let count = 0;
    const interval = setInterval(() => {
      console.log(++count);
      if (count === 3) clearInterval(interval);
    }, 1);
    show(
      () => setTimeout('code'),
      () => queueMicrotask(1),
    );
  },
  'keeps the order of many timers': () => {
    const order = [];
    for (let index = 0; index < 5000; index++) setTimeout(() => order.push(index), 5);
    process.on('exit', () =>
      console.log(
        order.length,
        order.every((value, index) => value === index),
      ),
    );
  },
  'offers promises, which a signal cancels': ({ require, settle }) => {
    const timers = require('node:timers/promises');
    return settle(
      () => timers.setTimeout(1, 'value'),
      () => timers.setImmediate('soon'),
      () => require('node:util').promisify(setTimeout)(1, 'promisified'),
      () => timers.setTimeout(60_000, 0, { signal: AbortSignal.timeout(1) }),
    );
  },
  'sleeps in Atomics.wait': () => console.log(Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1)),
  'notifies listeners of an abort, once': ({ show }) => {
    const controller = new AbortController();
    const { signal } = controller;
    const any = AbortSignal.any([signal]);
    signal.onabort = (event) => console.log(event.type, event.target === signal, any.aborted);
    signal.addEventListener('abort', () => console.log('listener'), { once: true });
    controller.abort();
    controller.abort('again');
    console.log(signal.reason instanceof DOMException, signal.reason instanceof Error, signal.reason.message);
    show(
      () => signal.throwIfAborted(),
      () => AbortSignal.abort('why').reason,
      () => new AbortSignal(),
    );
  },
};
