/** What `http.request` sends, and how it interprets its arguments. The server is in `routes.js`. */

/** What `http.request` sends, and what it makes of its arguments. The server is in `routes.js`. */
export default {
  'takes a string, a URL or options, with or without more options': async ({ require }) => {
    const http = require('node:http');
    const url = new URL(`${process.env.A}/seen/a?b=c d#e`);
    const { hostname, port } = url;
    for (const args of [
      [url.href],
      [url],
      [url, { method: 'delete', path: '/seen/other' }],
      [{ hostname, port, path: '/seen?x=%20' }],
      [{ host: hostname, port: Number(port), path: '/seen', protocol: 'http:' }],
      [{ host: 'unused.invalid', hostname, defaultPort: port, path: '/seen', headers: { host: url.host } }],
      [require('node:url').parse(url.href)],
    ]) {
      const response = await new Promise((resolve) => http.request(...args, resolve).end());
      console.log((await response.toArray()).join(''));
    }
  },
  'get ends the request by itself': ({ require }) => {
    const request = require('node:http').get(`${process.env.A}/seen`, { headers: { 'X-A': 1 } }, (response) =>
      response.on('data', (chunk) => console.log(Buffer.isBuffer(chunk), String(chunk))),
    );
    console.log(request.writableEnded, request.headersSent, request.method, request.path, request.host);
  },
  'posts JSON with its length': ({ require }) => {
    const body = JSON.stringify({ word: 'é✓' });
    const headers = { 'Content-Type': 'application/json', 'Content-Length': Buffer.byteLength(body) };
    const request = require('node:http').request(`${process.env.A}/seen`, { method: 'POST', headers }, (response) => {
      let text = '';
      response.on('data', (chunk) => (text += chunk)).on('end', () => console.log(JSON.parse(text)));
    });
    request.write(body);
    request.end();
  },
  'writes strings in any encoding, and bytes, over time': async ({ require }) => {
    const request = require('node:http').request(`${process.env.A}/echo`, { method: 'PUT' });
    request.on('response', (response) => response.pipe(process.stdout));
    request.write('é', 'latin1');
    await new Promise((resolve) => request.write('ff00', 'hex', resolve));
    await new Promise((resolve) => setTimeout(resolve, 5));
    request.write(new Uint8Array([1]));
    request.write('');
    request.end('aGk=', 'base64', () => console.log('sent', request.writableFinished));
  },
  'sends a request that is whole but never ended': async ({ require }) => {
    const http = require('node:http');
    const sized = http.request(`${process.env.A}/echo`, { method: 'POST', headers: { 'content-length': 2 } });
    const flushed = http.request(`${process.env.A}/echo`);
    for (const [request, start] of [
      [sized, () => sized.write('ab')],
      [flushed, () => flushed.flushHeaders()],
    ]) {
      start();
      const [response] = await require('node:events').once(request, 'response');
      console.log((await response.toArray()).join(''));
      request.destroy();
    }
  },
  'sends the body after "continue"': ({ require }) => {
    const options = { method: 'POST', headers: { expect: '100-continue' } };
    const request = require('node:http').request(`${process.env.A}/echo`, options, (answer) =>
      answer.pipe(process.stdout),
    );
    request.on('continue', () => request.end('late'));
  },
  'turns auth and the credentials of a URL into a header': async ({ require }) => {
    const url = `${process.env.A}/echo`;
    for (const args of [
      [url, { auth: 'me:pä:ss' }],
      [url.replace('//', '//a%40b:p%20w@')],
      [url, { auth: 'me:unused', headers: { Authorization: 'Bearer t' } }],
    ]) {
      const response = await new Promise((resolve) => require('node:http').get(...args, resolve));
      console.log(JSON.parse(await response.toArray()).authorization);
    }
  },
  'sets, reads and removes headers until they are sent': ({ require, show }) => {
    const request = require('node:http').request(`${process.env.A}/seen`, { headers: { 'X-One': 1, Gone: 'x' } });
    request.on('response', (response) => response.pipe(process.stdout));
    request.setHeader('X-List', ['a', 'b']).appendHeader('x-list', 'c').setHeader('Cookie', ['a=1', 'b=2']);
    request.setHeaders(new Map([['From-Map', 'é']])).removeHeader('GONE');
    show(
      () => [request.getHeaders(), request.getHeaderNames(), request.getRawHeaderNames()],
      () => [request.getHeader('x-ONE'), request.hasHeader('gone'), request.headersSent],
      () => request.end().headersSent,
      () => request.setHeader('late', '1'),
      () => request.removeHeader('x-one'),
      () => request.getHeader(1),
    );
  },
  'takes headers as a flat list, and joins those named unique': async ({ require }) => {
    const url = new URL(`${process.env.A}/seen`);
    for (const options of [
      { headers: ['Host', url.host, 'A', '1', 'a', '2'] },
      { headers: { a: ['1', '2'], b: ['1', '2'] }, uniqueHeaders: ['A'] },
    ]) {
      const response = await new Promise((resolve) => require('node:http').get(url, options, resolve));
      console.log((await response.toArray()).join(''));
    }
  },
  'rejects a bad header with its code and message': ({ require }) => {
    const http = require('node:http');
    for (const [name, value] of [
      ['a b', '1'],
      ['', '1'],
      [7, '1'],
      ['a', undefined],
      ['a', 'x\r\nb: 1'],
      ['a', '✓'],
    ]) {
      try {
        http.validateHeaderName(name);
        http.validateHeaderValue(name, value);
      } catch (error) {
        console.log(error.name, error.code, error.message);
      }
    }
  },
  'rejects bad options at once': ({ require, show }) => {
    const [http, https, url] = [require('node:http'), require('node:https'), process.env.A];
    show(
      () => http.request('not a URL'),
      () => https.request(url),
      () => http.request(url.replace('http', 'https')),
      () => http.request(url, { agent: new https.Agent() }),
      () => http.request(url, { agent: {} }),
      () => http.request(url, { path: '/a b' }),
      () => http.request(url, { path: '/✓' }),
      () => http.request(url, { method: 'a b' }),
      () => http.request(url, { method: 1 }),
      () => http.request(url, { hostname: 1 }),
      () => http.request(url, { port: 70_000 }),
      () => http.request(url, { timeout: '5' }),
      () => http.request(url, { timeout: -1 }),
      () => http.request(url, { headers: { authorization: undefined } }),
    );
  },
  'rejects a chunk of the wrong type, and a write after the end': ({ require, show }) => {
    const request = require('node:http').request(`${process.env.A}/echo`, { method: 'POST' });
    request.on('error', (error) => console.log('error', error.code));
    show(
      () => request.write({}),
      () => request.write(null),
      () => request.end(5),
      () => request.end('a').write('b', (error) => console.log('callback', error.code)),
    );
  },
  'uploads a file by pipe and by pipeline': async ({ require }) => {
    const [fs, http] = [require('node:fs'), require('node:http')];
    fs.writeFileSync('upload', 'é✓'.repeat(50_000));
    const pipeline = require('node:stream/promises').pipeline;
    for (const connect of [(from, to) => from.pipe(to), pipeline]) {
      const request = http.request(`${process.env.A}/mirror`, { method: 'POST' });
      const answered = require('node:events').once(request, 'response');
      const [[response]] = await Promise.all([answered, connect(fs.createReadStream('upload'), request)]);
      console.log(Buffer.concat(await response.toArray()).equals(fs.readFileSync('upload')));
    }
  },
  'has the tables and classes of the module': ({ require }) => {
    const [http, https, { Stream, Readable }] = [require('node:http'), require('node:https'), require('node:stream')];
    console.log(http.STATUS_CODES, http.METHODS.join(), http.maxHeaderSize);
    const request = new http.ClientRequest(`${process.env.A}/echo`, (response) => {
      console.log(response instanceof http.IncomingMessage, response instanceof Readable, response.constructor.name);
      response.resume();
    }).end();
    console.log(request instanceof http.OutgoingMessage, request instanceof Stream, request.constructor.name);
    console.log(https.globalAgent instanceof http.Agent, request.agent === http.globalAgent, request.protocol);
  },
  'gives agents their settings': ({ require }) => {
    const [http, https] = [require('node:http'), require('node:https')];
    const custom = new https.Agent({ keepAlive: true, maxSockets: 3, keepAliveMsecs: 9 });
    for (const agent of [http.globalAgent, https.globalAgent, http.Agent(), custom]) {
      const { protocol, defaultPort, keepAlive, keepAliveMsecs, maxSockets, maxFreeSockets, scheduling } = agent;
      console.log(protocol, defaultPort, keepAlive, keepAliveMsecs, maxSockets, maxFreeSockets, scheduling);
      console.log(agent.constructor.name, agent.options.timeout, agent.getName({ host: 'a', port: 1 }).slice(0, 4));
    }
  },
  'queues requests beyond maxSockets': ({ require }) => {
    const http = require('node:http');
    const agent = new http.Agent({ maxSockets: 1 });
    for (const status of [200, 201, 202]) {
      const request = http.get(`${process.env.A}/status/${status}`, { agent }, (response) => {
        console.log('response', response.resume().statusCode);
      });
      request.on('socket', () => console.log('socket', status));
    }
    console.log(Object.values(agent.sockets).flat().length, Object.values(agent.requests).flat().length);
  },
  'runs a subclass of Agent, a replaced global agent and no agent': async ({ require }) => {
    const http = require('node:http');
    class Counting extends http.Agent {
      createConnection(options, created) {
        console.log('connecting to', options.host);
        return super.createConnection(options, created);
      }
    }
    const get = (options) => new Promise((resolve) => http.get(`${process.env.A}/echo`, options, resolve));
    console.log((await get({ agent: new Counting() })).resume().statusCode);
    console.log((await get({ agent: false })).resume().statusCode);
    http.globalAgent = new Counting();
    console.log((await get({})).resume().statusCode);
  },
  "reports an agent's refusal as the request's error": ({ require }) => {
    const http = require('node:http');
    const agent = new http.Agent();
    agent.createConnection = (_options, created) => created(new Error('not there'));
    const request = http.get(process.env.A, { agent }).on('error', (error) => console.log(error.message));
    request.on('close', () => console.log('close', request.destroyed));
  },
};
