/** URLs, events, signals, text codecs, `structuredClone` and `navigator`. */
export default {
  'prints a URL and its parameters': () => {
    const url = new URL('https://u:p@[::1]:8/a?b=1&c=é#d');
    console.log(url, url.searchParams.keys(), url.searchParams.entries(), { in: { too: { deep: url.searchParams } } });
    console.log(new URLSearchParams({ first: 'x'.repeat(70), second: 'y'.repeat(70) }), Object.keys(url), `${url}`);
  },
  'ignores or refuses a bad part of a URL': ({ show }) => {
    const url = new URL('http://a.example:81/');
    Object.assign(url, { port: 'x', protocol: 'mine', hostname: 'b c', hash: 'é', username: 'a@b', search: '?' });
    show(
      () => url.href,
      () => Object.assign(url, { href: 'nope' }),
      () => [Reflect.set(url, 'origin', 'x'), new URL('blob:https://a.example/1').origin, new URL('a:b').origin],
      () => new URL(),
    );
    try {
      new URL('/a', 'b');
    } catch (error) {
      console.log(error.message, { ...error });
    }
  },
  'keeps parameters and their URL in step': ({ show }) => {
    const url = new URL('http://a.example/?b=1&a=~ x&b=2#h');
    const { searchParams } = url;
    show(
      () => [searchParams.sort(), url.href, searchParams.has('b', '2'), searchParams.size],
      () => [searchParams.delete('b', '1'), searchParams.set('\ud800', "*'"), url.search],
      () => [...searchParams.keys().map((name) => name.length)],
      () => [
        Object.assign(url, { href: 'a:b?only' }).searchParams === searchParams,
        searchParams.delete('only'),
        url.href,
      ],
      () => [`${new URLSearchParams(null)}`, `${new URLSearchParams('??a')}`, `${new URLSearchParams(5)}`],
      () => searchParams.append('a'),
      () => searchParams.forEach(),
    );
  },
  'parses, formats and resolves in the old way': ({ require, show }) => {
    const url = require('node:url');
    const parsed = url.parse('HTTP://a%20b:c@Host.example:80/x y?q=1#h');
    show(
      () => [parsed, new url.Url().href, url.parse('//a/b', false, true).host, url.parse('?', true).query],
      () => [parsed.format(), parsed.resolve('../z'), parsed.resolveObject('?n').href, url.resolve(parsed, '//o')],
      () => url.format(Object.create({ host: 'inherited', protocol: 'http' })),
      () => url.format(new URL('http://u:p@xn--bcher-kva.example/?a#b'), { auth: false, unicode: true, search: false }),
      () => url.parse('http://a b:x:y@[/'),
      () => url.parse(5),
      () => url.format(null),
      () => url.resolve('a', undefined),
    );
  },
  'converts names to and from Punycode': ({ require, show }) => {
    const punycode = require('node:punycode');
    show(
      () => [punycode.toASCII('me@bücher.example'), punycode.toUnicode('xn--bcher-kva.example'), punycode.encode('✓')],
      () => [punycode.ucs2.decode('a😀\ud800'), punycode.ucs2.encode([97, 0x1f600]), punycode.decode('fci')],
      () => punycode.decode('é-'),
    );
  },
  'turns a URL into the options of a request': ({ require, show }) => {
    const { urlToHttpOptions } = require('node:url');
    show(
      () => urlToHttpOptions(new URL('https://a%40:b@[::1]:8/p?q#h')),
      () => urlToHttpOptions(new URL('http://a.example')),
      () => urlToHttpOptions('http://a.example'),
    );
  },
  'calls each listener once, in order, until it is stopped': () => {
    const [target, controller] = [new EventTarget(), new AbortController()];
    const twice = () => console.log('added twice');
    target.addEventListener('a', twice);
    target.addEventListener('a', twice);
    target.addEventListener('a', { handleEvent: ({ detail }) => console.log('object', detail) }, { once: true });
    target.addEventListener('a', () => console.log('until aborted'), { signal: controller.signal });
    target.addEventListener('a', (event) => event.detail === 2 && event.stopImmediatePropagation());
    target.addEventListener('a', () => console.log('last'));
    target.dispatchEvent(new CustomEvent('a', { detail: 1 }));
    controller.abort();
    target.removeEventListener('a', twice, { capture: true });
    target.dispatchEvent(new CustomEvent('a', { detail: 2 }));
  },
  'gives an event its state during and after dispatch': ({ show }) => {
    class Mine extends EventTarget {}
    const [target, event] = [new Mine(), new Event('a', { cancelable: true })];
    const state = () => [event.eventPhase, event.currentTarget, event.srcElement, event.returnValue, event.isTrusted];
    target.addEventListener('a', () =>
      show(
        state,
        () => target.dispatchEvent(event),
        () => event.preventDefault(),
      ),
    );
    show(
      () => target.dispatchEvent(event),
      state,
      () => [JSON.stringify(event), Event.AT_TARGET, Reflect.set(event, 'type', 'b'), new CustomEvent('c').detail],
      () => new Event(),
      () => new Event('a', 1),
      () => target.dispatchEvent({ type: 'a' }),
      () => target.addEventListener('a'),
      () => target.addEventListener('a', 'text'),
    );
  },
  'makes what a listener throws or rejects with an uncaught exception': () => {
    process.on('uncaughtException', (error, origin) => console.log(error.message, origin));
    const target = new EventTarget();
    target.addEventListener('a', () => JSON.parse('{'));
    target.addEventListener('a', () => Promise.reject(new Error('rejected')));
    target.addEventListener('a', () => console.log('still called'));
    target.dispatchEvent(new Event('a'));
  },
  'combines signals, and checks what it is given': ({ show }) => {
    const [first, second] = [new AbortController(), new AbortController()];
    const any = AbortSignal.any([AbortSignal.any([first.signal]), second.signal]);
    any.onabort = (event) => console.log(event.isTrusted, any.reason);
    second.abort(null);
    first.abort('later');
    show(
      () => [first, any, AbortSignal.any([]).aborted, AbortSignal.any([first.signal]).reason],
      () => AbortSignal.any([{}]),
      () => AbortSignal.any(),
      () => AbortSignal.timeout('1'),
      () => AbortSignal.timeout(-1),
    );
  },
  'does not stay alive for the timeout of a signal': () => {
    AbortSignal.timeout(600_000).onabort = () => console.log('never');
    console.log('done');
  },
  'gives a DOMException its name and number': () => {
    const error = new DOMException('m', { name: 'NamespaceError', cause: 1 });
    console.log(`${error}`, error.code, error.cause, error instanceof Error, Object.keys(error), error.ABORT_ERR);
    console.log(Object.entries(DOMException).join(' '), new DOMException().name, new DOMException('', 'Mine').code);
    for (const name of ['DOMStringSize', 'NoDataAllowed', 'Validation', 'DataClone'])
      console.log(new DOMException('', `${name}Error`).code);
  },
  'encodes and decodes text at the edges': ({ show }) => {
    const bom = new Uint8Array([0xef, 0xbb, 0xbf, 0x41]);
    show(
      () => [new TextDecoder(' UTF8 ').encoding, new TextDecoder('ascii').encoding, new TextDecoder('utf-16').encoding],
      () => [new TextDecoder('utf-8', { ignoreBOM: true }).decode(bom).length, new TextDecoder().decode(bom.buffer)],
      () => new TextDecoder('windows-1252').decode(new DataView(Uint8Array.of(0, 0x80, 0xe9).buffer, 1)),
      () => [new TextEncoder().encode(null), new TextEncoder().encodeInto('😀\ud800', new Uint8Array(7))],
      () => new TextEncoder().encodeInto('a', []),
      () => new TextEncoder().encodeInto(1, new Uint8Array(1)),
      () => [atob(' aG k '), btoa(null)],
      () => atob('a'),
      () => btoa(),
    );
  },
  'clones instances as plain data, and keeps what is shared shared': ({ show }) => {
    class Point {
      x = 1;
      get y() {
        return 2;
      }
    }
    const buffer = new ArrayBuffer(4, { maxByteLength: 8 });
    const views = structuredClone([new Uint8Array(buffer, 1, 2), new DataView(buffer, 0, 4), Buffer.alloc(1)]);
    show(
      () =>
        structuredClone([new Point(), Object.create(null), Object.assign([1], { 3: 2, key: 1 }), { [Symbol()]: 1 }]),
      () => [views[0].buffer === views[1].buffer, views[0].buffer.maxByteLength, views[2]],
      () => structuredClone([-0, 1n, Object('s'), /a/gy, new Date(Number.NaN)]),
      () => ({ ...structuredClone(Object.assign(new TypeError('m'), { code: 'LOST' })) }),
    );
  },
  'clones blobs and DOM errors, and rejects uncloneable objects': ({ settle }) =>
    settle(
      () => structuredClone(new Blob(['a'], { type: 'a/b' })),
      () => structuredClone({ file: new File(['é'], 'n') }).file.text(),
      () => structuredClone(new DOMException('m', 'AbortError')).code,
      ...[new URL('a:b'), new Headers(), new Response(), Promise.resolve(), Symbol('s')].map(
        (value) => () => structuredClone(value),
      ),
      () => structuredClone(),
    ),
  'transfers only transferable objects': ({ show }) => {
    const bytes = new Uint8Array([1, 2]);
    show(
      () => structuredClone(bytes, { transfer: [bytes] }),
      () => structuredClone(bytes, { transfer: [bytes.buffer, bytes.buffer] }),
      () => [structuredClone(bytes, { transfer: [bytes.buffer] }), bytes.length],
      () => structuredClone(bytes.buffer),
      () => structuredClone(1, { transfer: 1 }),
    );
  },
  'has a navigator': ({ show }) =>
    show(
      () => [navigator.userAgent, navigator.platform.split(' ')[0], navigator.hardwareConcurrency >= 1],
      () => [navigator.language, navigator.languages, navigator instanceof Navigator, navigator.product, navigator],
      () => new Navigator(),
    ),
};
