/** How a response reaches the client of `http`, and how a request ends. The server is in `routes.js`. */
export default {
  'gives the status and headers of a response': ({ require }) => {
    const request = require('node:http').get(`${process.env.A}/status/404`, (response) => {
      const { statusCode, statusMessage, httpVersion, headers, headersDistinct, complete, url, method } = response;
      console.log(statusCode, statusMessage, httpVersion, complete, [url, method], response.req === request);
      console.log(headers['x-twice'], headers['set-cookie'], headersDistinct['x-twice'], response.rawHeaders[0]);
      response.resume().on('end', () => console.log(response.complete, response.trailers, response.aborted));
    });
  },
  'joins, lists or drops a repeated header by its name': async ({ require }) => {
    const url = `${process.env.A}/headers?etag=1&etag=2&cookie=a&cookie=b&set-cookie=c&x-latin=é`;
    for (const joinDuplicateHeaders of [false, true]) {
      const response = await new Promise((resolve) => require('node:http').get(url, { joinDuplicateHeaders }, resolve));
      const { etag, cookie, 'set-cookie': set, 'x-latin': latin } = response.resume().headers;
      console.log(response.statusMessage, etag, cookie, set, latin);
    }
  },
  'emits the events of a request in order': ({ require }) => {
    const request = require('node:http').request(`${process.env.A}/echo`, { method: 'POST' }, (response) => {
      for (const name of ['data', 'end', 'close', 'aborted']) response.on(name, () => console.log('response', name));
    });
    for (const name of ['socket', 'finish', 'response', 'close'])
      request.on(name, () => console.log(name, request.destroyed));
    request.on('socket', (socket) => socket.on('connect', () => console.log('connect', socket.connecting)));
    request.end('x');
    console.log('ended', request.socket);
  },
  'closes a request whose response nobody listens for': ({ require }) => {
    require('node:http')
      .get(`${process.env.A}/bytes/300000`)
      .on('close', () => console.log('close'));
  },
  'does not follow a redirect, so a script can': ({ require }) => {
    const get = (url) =>
      require('node:http').get(url, (response) => {
        console.log(response.statusCode, response.headers.location);
        if (response.headers.location) get(new URL(response.resume().headers.location, url));
        else response.pipe(process.stdout);
      });
    get(`${process.env.A}/status/302?to=${process.env.B}/seen`);
  },
  'ends a response that has no body': async ({ require }) => {
    for (const [path, method] of [['bytes/9', 'HEAD'], ['status/204'], ['status/304'], ['bytes/0']]) {
      const url = `${process.env.A}/${path}`;
      const response = await new Promise((resolve) => require('node:http').get(url, { method }, resolve));
      console.log(response.statusCode, await response.toArray(), response.complete);
    }
  },
  'decodes characters that chunks split': ({ require }) => {
    require('node:http').get(`${process.env.A}/bytes/600000`, async (response) => {
      let text = '';
      for await (const chunk of response.setEncoding('utf8')) text += chunk;
      console.log(text === 'abc✓'.repeat(100_000), response.headers['content-length']);
    });
  },
  'downloads to a file by pipe and by pipeline': ({ require }) => {
    const [fs, http] = [require('node:fs'), require('node:http')];
    http.get(`${process.env.A}/bytes/1000000`, (response) =>
      response.pipe(fs.createWriteStream('piped')).on('finish', () =>
        http.get(`${process.env.B}/bytes/70000`, (second) => {
          require('node:stream').pipeline(second, fs.createWriteStream('lined'), (error) =>
            console.log(Boolean(error)),
          );
        }),
      ),
    );
  },
  'pipes a response into another request': ({ require }) => {
    const http = require('node:http');
    const upload = http.request(`${process.env.B}/mirror`, { method: 'POST' }, async (response) =>
      console.log(Buffer.concat(await response.toArray()).length),
    );
    http.get(`${process.env.A}/bytes/200000`, (response) => response.pipe(upload));
  },
  'holds a body back while it is paused': ({ require }) => {
    require('node:http').get(`${process.env.A}/bytes/3000000`, (response) =>
      setTimeout(async () => {
        console.log(response.complete, response.readableLength < 500_000);
        console.log(Buffer.concat(await response.toArray()).length, response.complete);
      }, 50),
    );
  },
  'serves a script that decompresses by Content-Encoding': async ({ require }) => {
    for (const name of ['gzip', 'deflate', 'br']) {
      const options = { headers: { 'accept-encoding': name } };
      const url = `${process.env.A}/compressed/${name}`;
      const response = await new Promise((resolve) => require('node:http').get(url, options, resolve));
      const maker = { gzip: 'createGunzip', deflate: 'createInflate', br: 'createBrotliDecompress' }[
        response.headers['content-encoding']
      ];
      console.log((await (maker ? response.pipe(require('node:zlib')[maker]()) : response).toArray()).join(''));
    }
  },
  'delivers events as they arrive': ({ require }) => {
    const [http, name] = [require('node:http'), Math.random()];
    const next = ['data=second', 'data=last&end'];
    http.get(`${process.env.A}/events/${name}`, (response) =>
      response.on('data', (chunk) => {
        console.log([String(chunk)]);
        if (next.length > 0) http.get(`${process.env.A}/release/${name}?${next.shift()}`);
      }),
    );
  },
  'emits timeout without destroying the request': async ({ require }) => {
    const [http, url] = [require('node:http'), `${process.env.A}/silent`];
    for (const [start, reason] of [
      [() => http.get(url, { timeout: 20 })],
      [() => http.get(url).setTimeout(20, () => console.log('callback')), new Error('too slow')],
      [() => http.get(url, { agent: new http.Agent({ timeout: 20 }) })],
      [() => http.get(url).on('socket', (socket) => socket.setTimeout(20))],
    ]) {
      const request = start().on('timeout', () =>
        console.log('timeout', request.destroyed, request.destroy(reason).destroyed),
      );
      request.on('error', (error) => console.log(error.code, error.message));
      await new Promise((resolve) => request.on('close', resolve));
    }
  },
  'emits timeout when a body stalls': ({ require }) => {
    require('node:http').get(`${process.env.A}/unfinished`, (response) =>
      response.resume().setTimeout(20, () => console.log('stalled', response.destroy().destroyed)),
    );
  },
  'does not wait for a timeout that is no longer needed': ({ require }) => {
    const request = require('node:http').get(`${process.env.A}/echo`, { timeout: 600_000 }, (response) =>
      response.resume(),
    );
    request.on('timeout', () => console.log('timeout')).on('close', () => console.log('close'));
  },
  'ends in the same events, however and whenever it is stopped before a response': async ({ require }) => {
    const stops = [(request) => request.destroy(), (request) => request.destroy(new Error('mine')), (r) => r.abort()];
    for (const stop of stops) {
      for (const isLate of [false, true]) {
        const request = require('node:http').get(`${process.env.A}/silent`);
        const events = [];
        for (const name of ['socket', 'abort', 'error', 'close'])
          request.on(name, (error) => events.push(error?.message ?? name));
        if (isLate) request.on('finish', () => stop(request));
        else stop(request);
        await new Promise((resolve) => request.on('close', resolve));
        console.log(events.join(), request.aborted, request.destroyed);
      }
    }
  },
  'ends in the same events, however it is stopped during a response': async ({ require }) => {
    for (const [who, reason] of [['req'], ['req', new Error('mine')], ['res'], ['res', new Error('mine')]]) {
      const req = require('node:http').get(`${process.env.A}/unfinished`);
      const res = await new Promise((resolve) => req.on('response', resolve));
      const events = [];
      for (const [label, emitter] of Object.entries({ req, res })) {
        for (const name of ['aborted', 'end', 'error', 'close'])
          emitter.on(name, (error) => events.push(`${label} ${error?.message ?? name}`));
      }
      ({ req, res })[who].destroy(reason);
      await Promise.all([req, res].map((emitter) => new Promise((resolve) => emitter.on('close', resolve))));
      console.log(events.join(), res.complete, res.aborted);
    }
  },
  'passes a failure on through a pipeline, in either direction': async ({ require, settle }) => {
    const [http, { PassThrough, promises }] = [require('node:http'), require('node:stream')];
    const response = await new Promise((resolve) => http.get(`${process.env.A}/short/sized`, resolve));
    await settle(() => promises.pipeline(response, new PassThrough().resume()));
    const request = http.request(`${process.env.A}/echo`, { method: 'POST' }).on('error', () => {});
    await settle(() => promises.pipeline(new PassThrough().destroy(new RangeError('source')), request));
    console.log(request.destroyed);
  },
  'closes the connection when a response is destroyed': ({ require }) => {
    const [http, name] = [require('node:http'), Math.random()];
    http.get(`${process.env.A}/events/${name}`, (response) => {
      response.destroy();
      http.get(`${process.env.A}/gone/${name}`, (answer) => answer.pipe(process.stdout));
    });
  },
  'stops at a signal': async ({ require }) => {
    const controller = new AbortController();
    for (const [path, signal] of [
      ['silent', () => AbortSignal.abort('early')],
      ['silent', () => AbortSignal.timeout(20)],
      ['unfinished', () => controller.signal],
    ]) {
      const request = require('node:http').get(`${process.env.A}/${path}`, { signal: signal() }, () =>
        controller.abort('late'),
      );
      request.on('error', ({ name, code, cause }) => console.log(name, code, cause.name ?? cause));
      await new Promise((resolve) => request.on('close', resolve));
    }
  },
  'reports a socket hang up if the connection closes without a response': ({ require }) => {
    const request = require('node:http').get(`${process.env.A}/cut`);
    request.on('error', (error) => console.log(error.code, error.message)).on('close', () => console.log('close'));
  },
  'reports a truncated body as aborted': async ({ require }) => {
    for (const kind of ['sized', 'chunked']) {
      const response = await new Promise((resolve) =>
        require('node:http').get(`${process.env.A}/short/${kind}`, resolve),
      );
      response.on('aborted', () => console.log('aborted')).on('end', () => console.log('end'));
      response.on('error', (error) => console.log(error.code, error.message, response.complete)).resume();
      await new Promise((resolve) => response.on('close', resolve));
    }
  },
  'leaves a listener on the socket only if the body was cut off': async ({ require }) => {
    for (const path of ['short/chunked', 'status/200']) {
      const response = await new Promise((resolve) => require('node:http').get(`${process.env.A}/${path}`, resolve));
      const { socket } = response.resume();
      await new Promise((resolve) => response.on('close', resolve));
      console.log(socket.listenerCount('data'));
    }
  },
  'fails on an answer that is not HTTP': ({ require }) => {
    require('node:http')
      .get(`${process.env.A}/garbage`, () => console.log('response'))
      .on('error', () => console.log('error'))
      .on('close', () => console.log('close'));
  },
  'crashes on an error that nobody listens for, or that a listener throws': ({ require }) => {
    const http = require('node:http');
    process.once('uncaughtException', (error, origin) => {
      console.log(error.message, origin);
      http.get(`${process.env.A}/cut`);
    });
    http.get(`${process.env.A}/echo`, (response) =>
      response.resume().on('end', () => {
        throw new Error('thrown');
      }),
    );
  },
  'exposes the remote address of its socket': ({ require }) => {
    const request = require('node:http').get(`${process.env.A}/echo`, (response) => {
      const { socket } = response.resume();
      console.log(socket === request.socket, socket === response.connection, socket.remoteAddress, socket.remotePort);
      console.log(socket.encrypted, socket.destroyed, socket.setKeepAlive(true).setNoDelay() === socket);
    });
  },
};
