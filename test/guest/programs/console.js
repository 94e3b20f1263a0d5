/** Differential tests of `console`. */
export default {
  'formats placeholders and primitives': () => {
    console.log('%s is %d, %i, %f, %j %% %o %O', 'x', 4.5, 4.5, '1.5', { a: 1 }, [1], { b: 2 }, 'rest');
    console.log(-0, 10n, Symbol('s'), undefined, null, Number.NaN, '', '100%');
    console.log();
    console.info('info');
    console.debug('debug');
    console.error('not on stdout');
  },
  'prints objects of every built-in kind': () => {
    class Point {
      x = 1;
    }
    const cycle = { name: 'cycle' };
    cycle.self = cycle;
    console.log({ a: { b: { c: { d: 1 } } } }, new Point(), cycle, Object.create(null), Point, function named() {});
    console.log(new Map([['k', { v: 1 }]]), new Set([1]), new Date(0), /x/gi, new Array(3), Object('s'));
    console.log(Array.from({ length: 120 }, (_, index) => index));
    console.log(new Uint8Array(2), new ArrayBuffer(2), Buffer.from('hi'), { nested: Buffer.alloc(60) });
  },
  'prints web objects': () => {
    console.log(new URL('https://a.example/p?q=1#h'), new URLSearchParams('a=1&b=2'));
    console.log(new Headers({ a: '1' }), new AbortController());
  },
  'indents groups, counts and draws tables': () => {
    console.group('outer');
    console.log('a\nb', { c: 1 });
    console.groupEnd();
    console.count();
    console.count();
    console.countReset();
    console.count();
    console.dir({ a: { b: {} } }, { depth: 0 });
    console.table([{ a: 1, b: '漢' }, { a: 2, c: [1] }, 5]);
    console.table({ row: { a: 1, b: 2 } }, ['b']);
    console.table(new Map([['k', 1]]));
  },
  'writes through a replaced process.stdout.write': () => {
    const write = process.stdout.write.bind(process.stdout);
    process.stdout.write = (text) => write(`> ${text}`);
    console.log('caught');
  },
  'keeps a long line whole': () => console.log('é✓😀'.repeat(60_000)),
};
