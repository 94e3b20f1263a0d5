/** `Headers`, `Request` and `Response`, and the options of `fetch`. The server is in `routes.js`. */
export default {
  'sends the usual headers, unless it is given others': async () => {
    for (const init of [
      undefined,
      { headers: { Accept: 'a/b', 'User-Agent': 'mine', 'X-A': 'é' } },
      {
        headers: [
          ['a', '1'],
          ['A', '2'],
          ['cookie', 'a=1'],
          ['cookie', 'b=2'],
        ],
      },
      { cache: 'no-store', mode: 'same-origin', credentials: 'include', keepalive: true },
      { cache: 'no-cache' },
    ])
      console.log(await (await fetch(new URL('/seen?a=é b', process.env.A), init)).text());
  },
  'sends a referrer by its policy': async () => {
    const { A, B } = process.env;
    for (const referrerPolicy of [
      '',
      'no-referrer',
      'origin',
      'same-origin',
      'unsafe-url',
      'origin-when-cross-origin',
    ]) {
      for (const to of [A, B]) {
        const response = await fetch(`${to}/seen`, { referrer: `${A}/page?q#hash`, referrerPolicy });
        console.log(referrerPolicy, (await response.json()).headers.referer);
      }
    }
  },
  'checks integrity': ({ require, settle }) => {
    const digest = (name, text) => `${name}-${require('node:crypto').hash(name, text, 'base64')}`;
    const lists = [
      digest('sha256', 'abc'),
      digest('sha256', 'x'),
      `${digest('sha256', 'abc')} ${digest('sha512', 'x')}`,
    ];
    return settle(
      ...lists.map((integrity) => async () => (await fetch(`${process.env.A}/bytes/3`, { integrity })).text()),
    );
  },
  'reads data: URLs': ({ settle }) => {
    const urls = [
      ',a%20b✓',
      ';charset=utf-8,x#y',
      'Text/HTML; Charset="x",<p>',
      ';base64,aG k',
      'a/b;BASE64,/w==',
      ';base64,a',
      'x',
    ];
    return settle(
      ...urls.map((url) => async () => {
        const response = await fetch(`data:${url}`);
        return [response.status, response.url, response.headers.get('content-type'), await response.bytes()];
      }),
    );
  },
  'reads server-sent events as they arrive': async () => {
    const [{ A }, name] = [process.env, Math.random()];
    const reader = (await fetch(`${A}/events/${name}`)).body.getReader();
    for (const next of ['data=second', 'data=last&end', '', '']) {
      const { done, value } = await reader.read();
      console.log(done, value?.constructor.name, [new TextDecoder().decode(value)]);
      if (next) await fetch(`${A}/release/${name}?${next}`);
    }
  },
  'closes the connection on a break, a cancel or an abort': async () => {
    const leave = async ({ body }) => {
      for await (const _ of body) break;
    };
    for (const stop of [leave, ({ body }) => body.cancel(), (_, controller) => controller.abort()]) {
      const [controller, name] = [new AbortController(), Math.random()];
      await stop(await fetch(`${process.env.A}/events/${name}`, controller), controller);
      console.log(await (await fetch(`${process.env.A}/gone/${name}`)).text());
    }
  },
  'ends a read that is waiting when the body is canceled or aborted': async ({ settle }) => {
    for (const stop of [(reader) => reader.cancel(), (_, controller) => controller.abort(new RangeError('mine'))]) {
      const controller = new AbortController();
      const reader = (await fetch(`${process.env.A}/unfinished`, { signal: controller.signal })).body.getReader();
      await reader.read();
      setTimeout(stop, 5, reader, controller);
      await settle(() => reader.read());
    }
  },
  'notifies a reader of an abort even while it is not reading': async ({ settle }) => {
    const controller = new AbortController();
    const reader = (await fetch(`${process.env.A}/unfinished`, controller)).body.getReader();
    controller.abort();
    await settle(() => reader.closed);
  },
  'fails on a body that stops short': async () => {
    for (const kind of ['sized', 'chunked']) {
      const read = fetch(`${process.env.A}/short/${kind}`).then((response) => response.text());
      await read.catch((error) => console.log(error.name, error.message.split(':')[0], error.cause.code));
    }
  },
  'reads a body into buffers of its own': async () => {
    const reader = (await fetch(`${process.env.A}/bytes/100000`)).body.getReader({ mode: 'byob' });
    let total = 0;
    for (let read = { value: new Uint8Array(1000) }; !read.done; total += read.value.length)
      read = await reader.read(new Uint8Array(read.value.buffer));
    console.log(total);
  },
  'reads clones and tees side by side': async () => {
    const response = await fetch(`${process.env.A}/bytes/300000`);
    const copy = response.clone();
    const branches = response.body.tee().map((branch) => new Response(branch).bytes());
    const all = await Promise.all([...branches, copy.bytes()]);
    console.log(
      all.map(({ length }) => length),
      copy.url === response.url,
      response.bodyUsed,
    );
  },
  'knows whether a body is used or locked': async ({ settle }) => {
    const [looked, locked, read, taken] = ['a', 'b', 'c', 'd'].map((text) => new Response(text));
    const reader = read.body.getReader();
    await reader.read();
    reader.releaseLock();
    locked.body.getReader();
    await taken.text();
    await settle(
      () => [Object.is(looked.body, looked.body), looked.bodyUsed, locked.bodyUsed, read.bodyUsed, taken.body.locked],
      () => looked.text(),
      () => locked.text(),
      () => read.text(),
      () => taken.clone(),
      () => new Response(locked.body),
      async () => [await new Response().text(), new Response().bodyUsed],
    );
  },
  'keeps the stream that it is given as its body': async ({ settle }) => {
    const stream = ReadableStream.from([Buffer.from('a'), new Uint8Array(0), Buffer.from('b')]);
    const response = new Response(stream);
    await settle(
      () => [response.body === stream, response.headers.has('content-type')],
      () => response.text(),
      () => stream.locked,
      () => new Response(ReadableStream.from([1])).text(),
      () => new Response(new ReadableStream({ pull: (controller) => controller.error(new RangeError('x')) })).text(),
    );
  },
  'sends a generator, a Node stream or another response as a body': async ({ require, settle }) => {
    const post = async (body, duplex) =>
      (await fetch(`${process.env.A}/mirror`, { method: 'POST', body, duplex })).text();
    async function* parts(error) {
      yield Buffer.from('a');
      yield 'é';
      if (error) throw error;
    }
    await settle(
      () => post(parts(), 'half'),
      () => post(require('node:stream').Readable.from(parts()), 'half'),
      async () => post((await fetch(`${process.env.B}/bytes/6`)).body, 'half'),
      () => post(parts()),
      () => post(parts(new RangeError('x')), 'half'),
    );
  },
  'stops at a signal while a body is still being written': ({ settle }) => {
    const init = { method: 'POST', body: new ReadableStream(), duplex: 'half', signal: AbortSignal.timeout(20) };
    const alive = setTimeout(() => {}, 60_000);
    return settle(() => fetch(`${process.env.A}/echo`, init).finally(() => clearTimeout(alive)));
  },
  'gives a Request its defaults, and passes them on': async ({ settle }) => {
    const first = new Request('http://a.example/b c#d', {
      method: 'patch',
      body: 'x',
      cache: 'reload',
      redirect: 'manual',
    });
    const copy = first.clone();
    const second = new Request(first, { headers: { a: '1' } });
    console.log(new Request('http://a.example'), copy.duplex);
    await settle(
      () => [second.url, second.method, second.cache, second.redirect, [...second.headers], first.bodyUsed],
      async () => [await second.text(), await copy.text()],
      () => new Request(first),
      () => new Request('http://a.example', { mode: 'navigate' }),
      () => new Request('http://a.example', { credentials: 'all' }),
      () => new Request('http://a.example', { method: 'TRACE' }),
    );
  },
  'prints a Response, and has nothing of its own to list or change': ({ show }) => {
    const response = new Response('x', { status: 201, statusText: 'Made', headers: { 'X-B': '1', a: '2' } });
    show(
      () => response,
      () => [JSON.stringify(response), Object.keys(new Request('a:b')), Reflect.set(response, 'status', 1)],
      () => [`${response}`, `${response.headers}`, Response.name, Request.name, Headers.name, fetch.name],
    );
  },
  'makes redirects and errors, and subclasses': ({ settle }) => {
    class Mine extends Response {
      extra = 1;
    }
    return settle(
      () => Response.redirect('http://a.example/é', 301).headers.get('location'),
      () => Response.redirect('http://a.example').headers.set('a', '1'),
      () => Response.redirect('http://a.example', 200),
      () => Response.redirect('/relative'),
      () => [Response.error().type, Response.error().status, Response.error().ok],
      () => Response.json(undefined),
      () => new Response('', { statusText: 'a\nb' }),
      () => new Mine('[1]').json(),
      async () => (await new Response('x', { headers: { 'content-type': 'A/B; C="d"' } }).blob()).type,
    );
  },
  'sorts, joins and checks headers': ({ show }) => {
    const headers = new Headers([
      ['Set-Cookie', 'a=1'],
      ['b', ' x\t'],
      ['set-cookie', 'b=2'],
      ['A', ''],
    ]);
    headers.forEach((value, name) => void console.log(name, [value]));
    show(
      () => [[...headers.keys()], [...headers.values()], headers.get('set-cookie'), headers.get('a')],
      () => [headers.delete('B'), headers.set('a', null), headers],
      () => new Headers([['a']]),
      () => new Headers(null),
      () => headers.append('a'),
      () => headers.get('a b'),
    );
  },
};
