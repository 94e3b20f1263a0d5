/** Differential tests of `node:events`. */
export default {
  'listeners run in order, on a list fixed when the event is emitted': ({ require }) => {
    const emitter = new (require('node:events'))();
    const last = () => console.log('last');
    emitter.on('a', () => emitter.off('a', last).on('a', () => console.log('added'))).on('a', last);
    emitter.prependOnceListener('a', function (value) {
      console.log('first', value, this === emitter);
    });
    console.log(emitter.emit('a', 1), emitter.emit('a', 2), emitter.emit('b'));
  },
  'an emitter lists and counts its listeners': ({ require }) => {
    const events = require('node:events');
    const [emitter, key] = [new events.EventEmitter(), Symbol('key')];
    function named() {}
    emitter.on('a', named).once('a', named).on(key, named).on('__proto__', named);
    console.log(emitter.eventNames(), emitter.listeners('a'), emitter.rawListeners('a')[1].listener);
    console.log(
      emitter.listenerCount('a', named),
      emitter.listenerCount('a', () => {}),
      events.getEventListeners(emitter, key),
    );
    console.log(emitter.removeAllListeners('a').eventNames(), emitter.removeAllListeners().eventNames());
  },
  'an emitter has the fields that packages read': ({ require }) => {
    class Job extends require('node:events') {}
    console.log(Object.entries(new Job().on('done', function done() {})));
  },
  'adding and removing listeners are events too': ({ require }) => {
    const emitter = new (require('node:events'))();
    for (const name of ['removeListener', 'newListener'])
      emitter.on(name, (event, { name: of }) => console.log(name, event, of));
    emitter.once('a', function one() {}).emit('a');
    emitter.on('b', function two() {}).on('b', function three() {});
    emitter.removeAllListeners();
  },
  'an error without a listener is thrown, after errorMonitor': ({ require }) => {
    const EventEmitter = require('node:events');
    const emitter = new EventEmitter().on(EventEmitter.errorMonitor, (value) => console.log('monitor', typeof value));
    for (const value of [new RangeError('x'), 'text', { a: 1 }, undefined]) {
      try {
        emitter.emit('error', value);
      } catch (error) {
        console.log(error.message, { ...error });
      }
    }
  },
  'a rejection in a listener can be captured': ({ require }) => {
    const EventEmitter = require('node:events');
    const [plain, own] = [1, 2].map(() => new EventEmitter({ captureRejections: true }));
    plain.on('error', (error) => console.log('error', error));
    own[EventEmitter.captureRejectionSymbol] = (...args) => console.log('own', args);
    for (const emitter of [plain, own]) emitter.on('a', () => Promise.reject('no')).emit('a', 1);
  },
  'too many listeners warn once': ({ require, show }) => {
    const EventEmitter = require('node:events');
    process.on('warning', ({ name, message, count }) => console.log(name, message, count));
    const emitter = new EventEmitter().setMaxListeners(1);
    for (let count = 0; count < 3; count++) emitter.on('a', () => {});
    EventEmitter.setMaxListeners(20);
    const target = new EventTarget();
    EventEmitter.setMaxListeners(3, target);
    show(
      () => [emitter, new EventEmitter(), target].map((each) => EventEmitter.getMaxListeners(each)),
      () => emitter.setMaxListeners(-1),
      () => emitter.on('a', 'listener'),
      () => Object.assign(EventEmitter, { defaultMaxListeners: 'many' }),
    );
  },
  'an emitter can be inherited from or mixed in, in the old ways': ({ require }) => {
    const EventEmitter = require('node:events');
    function Old() {
      EventEmitter.call(this);
    }
    require('node:util').inherits(Old, EventEmitter);
    for (const emitter of [
      new Old(),
      Object.create(EventEmitter.prototype),
      Object.assign(() => {}, EventEmitter.prototype),
    ])
      emitter.on('a', console.log).emit('a', emitter.listenerCount('a'));
  },
  'once settles by the event, an error or a signal, and cleans up': async ({ require, settle }) => {
    const { once, EventEmitter } = require('node:events');
    const [emitter, target] = [new EventEmitter(), new EventTarget()];
    const after = (promise, act) => Promise.all([promise, act()]).then(([value]) => value);
    await settle(
      () => after(once(emitter, 'a'), () => emitter.emit('a', 1, 2)),
      () => after(once(emitter, 'a'), () => emitter.emit('error', new RangeError('x'))),
      () => after(once(target, 'a'), () => target.dispatchEvent(new Event('a'))).then(([event]) => event.type),
      () => once(emitter, 'a', { signal: AbortSignal.abort() }),
      () => once(emitter, 'a', { signal: 1 }),
      () => once({}, 'a'),
      () => emitter.eventNames(),
    );
  },
  'on yields the events that came before an end or an error': async ({ require, settle }) => {
    const { on, EventEmitter } = require('node:events');
    const emitter = new EventEmitter();
    for (const ending of ['end', 'error']) {
      const events = on(emitter, 'a', { close: ['end'] });
      for (const name of ['a', 'a', ending, 'a']) emitter.emit(name, name === 'a' ? 1 : new RangeError('x'));
      await settle(...Array(4).fill(() => events.next()));
    }
    await on(emitter, 'a').return();
    console.log(emitter.eventNames());
  },
  'on pauses a source that runs ahead': async ({ require }) => {
    const { on, EventEmitter } = require('node:events');
    const source = Object.assign(new EventEmitter(), {
      pause: () => console.log('pause'),
      resume: () => console.log('resume'),
    });
    const events = on(source, 'a', { highWaterMark: 2 });
    for (const value of [1, 2, 3, 4]) console.log(source.emit('a', value));
    for await (const [value] of events) if (console.log(value) ?? value === 4) break;
  },
  'an abort listener can be disposed of': ({ require }) => {
    const { addAbortListener } = require('node:events');
    const controller = new AbortController();
    addAbortListener(controller.signal, () => console.log('disposed'))[Symbol.dispose]();
    addAbortListener(controller.signal, (event) => console.log(event.type));
    controller.abort();
    addAbortListener(controller.signal, () => console.log('late'));
    console.log('first');
  },
};
