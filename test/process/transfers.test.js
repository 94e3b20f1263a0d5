/** Tests that the proxy changes nothing that it need not, with the same curl outside a sandbox as the oracle. */
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { gzipSync } from 'node:zlib';
import { processTest, python, shell } from '../support/engine.js';
import { openSandbox, script } from '../support/sandbox.js';
import { serve } from '../support/server.js';

process.env.KEY = 'the-value';
const ARCHIVE = gzipSync('an archive '.repeat(500));
const HOP_BY_HOP = /^(connection|keep-alive|proxy-connection)\b/i;

/** A server whose handler reads the request's body itself. */
const serveStreaming = (handle) => serve(undefined, () => createServer(handle));

test('a process sends and gets the same bytes as without the proxy, also in a call with a secret', async () => {
  const requests = [];
  const { url, host } = await serve(({ method, url: path, rawHeaders, headers }, response, body) => {
    const lines = rawHeaders.flatMap((name, index) => (index % 2 ? [] : `${name}: ${rawHeaders[index + 1]}`));
    // These three frame the request, so the broker writes them itself.
    const isFraming = (line) => /^(host|content-length|transfer-encoding):/i.test(line);
    const framing = lines.filter(isFraming).map((line) => line.toLowerCase());
    requests.push([
      method,
      path,
      lines.filter((line) => !HOP_BY_HOP.test(line) && !isFraming(line)),
      framing,
      String(body),
    ]);
    const bytes = headers.range ? Buffer.from('part') : ARCHIVE;
    const kind = headers.range ? ['Content-Range', 'bytes 2-5/9'] : ['Content-Encoding', 'gzip'];
    const repeated = ['Set-Cookie', 'a=1', 'X-Between', 'b', 'set-cookie', 'c=2', 'Location', '/next'];
    response.sendDate = false;
    response
      .writeHead(headers.range ? 206 : path === '/moved' ? 302 : 200, 'Own Words', [
        'Content-Length',
        bytes.length,
        ...kind,
        ...repeated,
      ])
      .end(bytes);
  });
  const variants = [
    '$URL/a.tar.gz',
    "-H 'Accept-Encoding: identity' -H 'X-Twice: 1' -H 'x-twice: 2' -H 'User-Agent:' $URL",
    "--compressed -H 'Accept-Encoding: br;q=0.5, gzip' $URL",
    '--head $URL',
    '--range 2-5 $URL',
    '$URL/moved',
    `--path-as-is --globoff "$URL/a/../b//{c}^%7e?d='e'&f=\\"+%2f"`,
    '-X DELETE -d sized $URL',
    "-H 'Transfer-Encoding: chunked' -d chunked $URL",
  ];
  const code = variants
    .map(
      (args) =>
        `curl -q -s -D - -o /tmp/$$ ${args}; [[ '${args.slice(0, 6).replace(/["']/g, '')}' = --head ]] || cksum < /tmp/$$; rm /tmp/$$`,
    )
    .join('\n');
  const seenBy = (output) => [output.split('\n').filter((line) => !HOP_BY_HOP.test(line)), requests.splice(0)];
  const direct = seenBy(
    (await promisify(execFile)('bash', ['-c', code], { env: { ...process.env, URL: url } })).stdout,
  );
  assert.equal(direct[1].length, variants.length);
  for (const secrets of [[], [`KEY@${host}`]])
    assert.deepEqual(seenBy((await shell(code, { allowHosts: [host], env: { URL: url }, secrets })).data), direct);
});

test('where a rule looks at paths, the path that is sent has no dots', async () => {
  const { url, host, seen } = await serve();
  await shell(`curl -s --path-as-is -g '${url}/admin/../api/a' '${url}/api/{b}'`, {
    allowHosts: [{ host, paths: ['/api/**'] }],
  });
  assert.deepEqual(
    seen.map((request) => request.url),
    ['/api/a', '/api/{b}'],
  );
});

test('a query that curl leaves unencoded arrives percent-encoded', async () => {
  const { url, host, seen } = await serve();
  const { data } = await shell(`curl -s ${url} '${url}/?q=東京' ${url}; curl -sp -d x '${url}/?q=é'`, {
    allowHosts: [host],
  });
  assert.deepEqual(
    [data, seen.map((request) => request.url + request.body)],
    ['okokokok', ['/', `/?q=${encodeURI('東京')}`, '/', '/?q=%C3%A9x']],
  );
});

processTest('a secret that a server echoes in a compressed response never reaches a process', async () => {
  const { url, host, seen } = await serve(({ headers }, response) =>
    response.writeHead(200, { 'content-encoding': 'gzip' }).end(gzipSync(headers['x-key'])),
  );
  const code = `curl -s -H 'Accept-Encoding: zstd, gzip' -H "x-key: $KEY" ${url} | gzip -dcf | tr a-z A-Z`;
  assert.match((await shell(code, { allowHosts: [host], secrets: [`KEY@${host}`] })).data, /^SANDBOX_SECRET_\w+$/);
  assert.deepEqual([seen[0].headers['x-key'], seen[0].headers['accept-encoding']], ['the-value', 'gzip']);
});

processTest('a request body reaches the server while the skill is still writing it', async () => {
  const arrived = Promise.withResolvers();
  const { url, host } = await serveStreaming(async (request, response) => {
    if (request.method === 'GET') return response.end(await arrived.promise);
    request.once('readable', () => arrived.resolve(' second'));
    response.end(Buffer.concat(await request.toArray()));
  });
  // The second part is the server's answer, which it gives only once it has the first.
  const code = `import urllib.request as u
def parts():
  yield b"first"
  yield u.urlopen("${url}").read()
print(u.urlopen("${url}", parts()).read().decode())`;
  assert.equal((await python(code, { allowHosts: [host] })).data, 'first second\n');
});

test('a request body may be larger than the memory limit, but not than the size limit', async () => {
  const sizes = [];
  const { url, host } = await serveStreaming(async (request, response) => {
    const size = await request.reduce((sum, { length }) => sum + length, 0).catch(() => 'cut');
    response.end(String(sizes.push(size)));
  });
  const upload = (response) =>
    shell(`head -c 40M /dev/zero | curl -s -T - ${url}/`, {
      allowHosts: [host],
      limits: { memory: '32MB', timeout: '5min', response },
    });
  assert.equal((await upload('40MB')).error, null);
  assert.deepEqual([(await upload('1MB')).meta.denials[0].kind, sizes], ['limit', [40 * 2 ** 20, 'cut']]);
});

test('a client is told to continue only once its request is allowed, and one that does not wait still gets its answer', async () => {
  const { url, host } = await serveStreaming((request, response) =>
    request.url === '/early' ? response.writeHead(413).end() : once(request.resume(), 'end').then(() => response.end()),
  );
  const code = `head -c 5M /dev/zero > /tmp/a
    for to in ${url} http://denied.test; do curl -s -o /dev/null -w '%{http_code} %{size_upload} ' --expect100-timeout 99 -T /tmp/a $to/; done
    python3 -c 'import sys, urllib.request as u
for to in sys.argv[1:]:
  try: u.urlopen(to, bytes(5_000_000))
  except u.HTTPError as error: print(error.code, end=" ")' http://denied.test ${url}/early`;
  assert.equal((await shell(code, { allowHosts: [host] })).data, '200 5242880 403 0 403 413 ');
});

test('a secret goes into a streamed body only if "in" allows it', async () => {
  const { url, host, seen } = await serve();
  const skill = script(`curl -s -H 'Transfer-Encoding: chunked' -d "key=$KEY" ${url}`, 'a.sh');
  const denials = [];
  for (const part of ['header', 'body']) {
    const secrets = { KEY: { from: 'env:KEY', hosts: [host], in: [part] } };
    const sandbox = await openSandbox({ policy: { secrets, skills: [{ source: skill, secrets: ['KEY'] }] } });
    denials.push((await sandbox.exec(skill, { allowHosts: [host] })).meta.denials.length);
  }
  assert.match(seen.map(({ body }) => body).join(), /^key=sandbox_secret_\w+,key=the-value$/);
  assert.deepEqual(denials, [1, 0]);
});
