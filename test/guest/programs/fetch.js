/** `A` and `B` name two origins of the server in `differential.test.js`. */
export default {
  'gives the status, headers and body of a response': async ({ settle }) => {
    const response = await fetch(`${process.env.A}/status/404#fragment`);
    const { status, statusText, ok, url, redirected, type, headers } = response;
    console.log(status, statusText, ok, url, redirected, type, headers.get('X-Twice'), headers.getSetCookie());
    await settle(
      () => response.clone().text(),
      () => response.json(),
      () => response.bodyUsed,
      () => response.text(),
      () => headers.set('a', 'b'),
    );
  },
  'sends every kind of body with its type': async () => {
    const bodies = [
      'é',
      new URLSearchParams({ a: 'b c' }),
      new Uint8Array([0, 255]),
      new Uint8Array([1, 2]).buffer,
      Buffer.from('abc').subarray(1),
      new Blob(['b'], { type: 'a/b' }),
      {},
      undefined,
    ];
    for (const body of bodies)
      console.log(await (await fetch(`${process.env.A}/echo`, { method: 'post', body })).json());
  },
  'sends a form with a file': async () => {
    const body = new FormData();
    body.append('text', 'a\nb');
    body.append('na"me', new Blob([new Uint8Array([255, 0])]), 'a.bin');
    body.set('file', new File(['é'], 'b.txt', { type: 'text/plain' }));
    const echo = await (await fetch(`${process.env.A}/echo`, { method: 'POST', body })).json();
    console.log([
      Buffer.from(echo.body, 'hex').toString('latin1').replaceAll(echo.type.split('boundary=')[1], 'B').trim(),
    ]);
    console.log([...body.keys()], body.get('file').name, body.getAll('text'), body.has('no'));
  },
  'sends a Request, and a stream as its body': async () => {
    const body = ReadableStream.from([Buffer.from('a'), Buffer.from('b')]);
    const request = new Request(`${process.env.A}/echo`, {
      method: 'PUT',
      body,
      duplex: 'half',
      headers: [['Authorization', ' t ']],
    });
    console.log(await (await fetch(request)).json(), request.bodyUsed);
  },
  'follows redirects by the rules for method, body and credentials': async () => {
    const { A, B } = process.env;
    for (const status of [301, 302, 303, 307, 308]) {
      for (const to of ['/echo', `${B}/echo`]) {
        const response = await fetch(`${A}/status/${status}?to=${to}`, {
          method: 'POST',
          body: 'x',
          headers: { authorization: 't' },
        });
        console.log(status, response.redirected, response.url, await response.text());
      }
    }
  },
  'supports the manual and error redirect modes': ({ settle }) => {
    const url = `${process.env.A}/status/302?to=/echo`;
    return settle(
      async () => (await fetch(url, { redirect: 'manual' })).headers.get('location'),
      () => fetch(url, { redirect: 'error' }),
      () => fetch(`${process.env.A}/status/302?to=`),
      () => fetch(`${process.env.A}/status/302?to=file:///etc/hostname`),
      async () => (await fetch(`${process.env.A}/status/302`)).status,
    );
  },
  'reads compressed, large, empty and streamed bodies': ({ require, settle }) => {
    const { A } = process.env;
    const save = async (source) =>
      require('node:stream/promises').pipeline(source, require('node:fs').createWriteStream('saved', { flags: 'a' }));
    return settle(
      async () => (await (await fetch(`${A}/large`)).arrayBuffer()).byteLength,
      async () => (await (await fetch(`${A}/large`)).blob()).slice(1, 4).text(),
      async () =>
        (await Array.fromAsync((await fetch(`${A}/large`)).body.pipeThrough(new TextDecoderStream()))).join('').length,
      async () => save((await fetch(`${A}/large`)).body),
      async () => save(require('node:stream').Readable.fromWeb((await fetch(`${A}/large`)).body)),
      async () => (await fetch(`${A}/status/204`)).body,
      async () => (await fetch(`${A}/echo`, { method: 'HEAD' })).text(),
      async () => (await fetch('data:text/plain;base64,aGk=')).text(),
      async () =>
        (await Promise.all([200, 201, 500].map((status) => fetch(`${A}/status/${status}`)))).map(
          ({ status }) => status,
        ),
    );
  },
  'stops at a signal, before or during a response': ({ settle }) =>
    settle(
      () => fetch(`${process.env.A}/echo`, { signal: AbortSignal.abort() }),
      () => fetch(`${process.env.A}/silent`, { signal: AbortSignal.timeout(20) }),
      async () => {
        const controller = new AbortController();
        const response = await fetch(`${process.env.A}/unfinished`, { signal: controller.signal });
        setTimeout(() => controller.abort(), 5);
        return response.text();
      },
      async () => (await fetch(`${process.env.A}/unfinished`)).body.cancel(),
    ),
  'rejects a request that is malformed or cut off': ({ settle }) => {
    const url = `${process.env.A}/echo`;
    return settle(
      () => fetch(),
      () => fetch('/relative'),
      () => fetch(url, { body: 'x' }),
      () => fetch(url, { method: 'a b' }),
      () => fetch(url, { headers: { 'a b': '1' } }),
      () => fetch(url, { headers: { a: 'x\r\nb: 1' } }),
      () => fetch(url, { headers: { a: '✓' } }),
      () => fetch(url, { headers: { a: '\x01' } }),
      () => fetch(url, { signal: {} }),
      () => fetch(url.replace('//', '//u:p@')),
      () => fetch(`${process.env.A}/cut`),
    );
  },
  'builds Headers, Responses and Blobs by hand': ({ settle }) => {
    const headers = new Headers({ B: '1', a: 2 });
    headers.append('b', '3');
    const blob = new Blob(['é', new Uint8Array([33]), new Blob(['?'])], { type: 'Text/Plain' });
    return settle(
      () => [[...headers], headers.has('A'), headers.get('c'), Object.fromEntries(new Headers(headers))],
      () => [...Response.json({ a: 1 }, { status: 201 }).headers],
      () => new Response('x', { status: 204 }),
      () => new Response('', { status: 99 }),
      () => new Response('{').json(),
      async () => [...(await new Response(new URLSearchParams('a=1')).formData())],
      async () => [blob, await blob.text(), await blob.slice(-2).bytes(), await new Response(blob.stream()).text()],
    );
  },
};
