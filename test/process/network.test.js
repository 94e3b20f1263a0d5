/** The proxy of a process backend. TLS tests use the CLI, because Node reads NODE_EXTRA_CA_CERTS only at startup. */
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test as nativeTest } from 'node:test';
import { python, shell, processTest as test } from '../support/engine.js';
import { policyFile } from '../support/policy.js';
import { cli, folder, openSandbox, script } from '../support/sandbox.js';
import { serve } from '../support/server.js';
import { serveTls, TRUST } from '../support/tls.js';

async function overTls(port, code, { entry, env = TRUST } = {}) {
  const network = {
    allow: [{ host: `api.test:${port}`, private: true, ...entry }],
    resolve: { 'api.test': '127.0.0.1' },
  };
  const flags = [
    '--policy',
    policyFile(JSON.stringify({ network })),
    '--secret',
    'KEY@api.test',
    '--env',
    `URL=https://api.test:${port}`,
  ];
  return (await cli(['exec', script(code, 'skill.sh'), ...flags], { env: { KEY: 'the-value', ...env } })).json;
}

const CLIENTS = `
  curl -sS -H "x-key: $KEY" $URL/curl; echo
  python3 -c 'import os, urllib.request as u, urllib.error as e
try: print(u.urlopen(u.Request(os.environ["URL"] + "/urllib", headers={"x-key": os.environ["KEY"]})).read().decode())
except e.HTTPError as error: print(error.read().decode())'
  node -e 'fetch(process.env.URL + "/fetch", { headers: { "x-key": process.env.KEY } }).then((r) => r.text()).then(console.log)'
  node -e 'require(process.env.URL.split(":")[0]).get(process.env.URL + "/node", { headers: { "x-key": process.env.KEY } }, (r) => r.pipe(process.stdout))'`;
const PATHS = ['/curl', '/urllib', '/fetch', '/node'];

test('curl, Python and Node reach an allowed host over TLS unchanged, with their secret', async () => {
  const { port, seen } = await serveTls();
  const { data, meta } = await overTls(port, CLIENTS);
  assert.deepEqual([data, meta.logs.stderr], ['ok\nok\nok\nok', '']);
  assert.deepEqual(
    seen.map(({ url, headers }) => [url, headers['x-key']]),
    PATHS.map((path) => [path, 'the-value']),
  );
});

// The container's image has no wget.
nativeTest(
  'wget reaches an allowed host over TLS',
  { skip: !process.env.CI && !existsSync('/usr/bin/wget') },
  async () => {
    const { port } = await serveTls();
    assert.equal((await overTls(port, 'wget -qO- $URL')).data, 'ok');
  },
);

test('curl, Python and Node reach an allowed host over plain HTTP', async () => {
  const { url, host, seen } = await serve();
  assert.equal((await shell(CLIENTS, { allowHosts: [host], env: { URL: url, KEY: 'k' } })).data, 'ok\nok\nok\nok');
  assert.deepEqual(
    seen.map(({ url }) => url),
    PATHS,
  );
});

test('a path rule holds inside TLS, and each client gets a 403 that explains itself', async () => {
  const { port, seen } = await serveTls();
  const { data, meta } = await overTls(
    port,
    `${CLIENTS}; curl -s -o /dev/null -w '%{http_code}' https://denied.test/`,
    { entry: { paths: ['/other'] } },
  );
  assert.equal(data.match(/^NETWORK_DENIED: .* allows only other paths\.\n.*--allow-host/gm).length, 4);
  assert.deepEqual([data.slice(-3), meta.denials.length, seen.length], ['403', 5, 0]);
});

test('TLS is verified upstream, even for a client that verifies nothing', async () => {
  const { port, seen } = await serveTls();
  const { data } = await overTls(port, "curl -sk -w '%{http_code}' $URL", { env: {} });
  assert.deepEqual([/self-signed.*\n502$/.test(data), seen.length], [true, 0]);
});

test('neither Host nor the request line can lead out of the allowed host', async () => {
  const [own, other] = [await serve(), await serve()];
  const code = `curl -s -H 'Host: ${other.host}' ${own.url}; curl -sp -H 'Host: ${other.host}' ${own.url}
    curl -sp --request-target ${other.url}/ ${own.url}; curl -sp --request-target @${other.host}/ ${own.url}`;
  await shell(code, { allowHosts: [own.host] });
  assert.deepEqual([own.seen.map(({ headers }) => headers.host), other.seen.length], [[own.host, own.host], 0]);
});

test('git clones over TLS', async () => {
  const work = folder({ 'a.txt': 'cloned' });
  const git =
    'git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm a && git update-server-info';
  execFileSync('sh', ['-c', git], { cwd: work });
  const { port } = await serveTls(({ url }, response) => {
    const path = join(work, '.git', url.replace(/\?.*/, ''));
    response.writeHead(existsSync(path) ? 200 : 404).end(existsSync(path) ? readFileSync(path) : '');
  });
  assert.equal((await overTls(port, 'git clone -q $URL /tmp/copy && cat /tmp/copy/a.txt')).data, 'cloned');
});

test('a client that ignores the proxy reaches nothing, and nor does another protocol through it', async () => {
  const { url, host, port, seen } = await serve();
  const code = `curl -s --noproxy '*' ${url}; echo $?; grep : /proc/net/dev | cut -d: -f1 | tr -d ' '
    exec 3<>/dev/tcp/127.0.0.1/3128; printf 'CONNECT 127.0.0.1:${port} HTTP/1.1\\r\\n\\r\\nSSH-2.0-x\\r\\n' >&3; cat <&3 >/dev/null`;
  const { data, meta } = await shell(code, { allowHosts: [host] });
  assert.deepEqual([data, seen.length, meta.denials[0].reason], ['7\nlo\n', 0, 'only HTTP can pass']);
});

test('a response is streamed to the skill as it arrives', async () => {
  let finish;
  const { url, host } = await serve((_, response) => {
    response.write('first\n');
    finish = () => response.end('second\n');
  });
  // The server goes on only once the skill has printed the first part.
  const sandbox = await openSandbox({ onEvent: ({ text }) => text === 'first\n' && finish() });
  assert.equal((await sandbox.exec(script(`curl -sN ${url}`, 'a.sh'), { allowHosts: [host] })).data, 'first\nsecond\n');
});

test('large and parallel transfers arrive intact, and a truncated response fails in the client', async () => {
  const { url, host } = await serve((request, response, body) =>
    request.url === '/cut' ? response.write('a', () => response.destroy()) : response.end(body),
  );
  const code = `head -c 8000000 /dev/urandom > /tmp/a; curl -s --data-binary @/tmp/a ${url} | cmp - /tmp/a && echo same
    seq 30 | xargs -P 10 -I N curl -s -d x ${url}; curl -s ${url}/cut > /dev/null || echo cut`;
  assert.equal((await shell(code, { allowHosts: [host] })).data, `same\n${'x'.repeat(30)}cut\n`);
});

test('a skill can call a server of its own', async () => {
  const code = `import http.server, subprocess, threading, urllib.request
server = http.server.ThreadingHTTPServer(("localhost", 8123), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
open("a", "w").write("own")
print(urllib.request.urlopen("http://localhost:8123/a").read().decode())
subprocess.run(["node", "-e", "fetch('http://127.0.0.1:8123/a').then((r) => r.text()).then(console.log)"])`;
  assert.equal((await python(code)).data, 'own\nown\n');
});

test('a flood of refused requests ends the call', async () => {
  const { error } = await shell("curl -s 'http://denied.test/[1-5000]' > /dev/null", { limits: { requests: 1 } });
  assert.equal(error.code, 'NETWORK_LIMIT');
});

test('concurrent uploads and downloads do not deadlock', async () => {
  const big = Buffer.alloc(8e6);
  const { url, host } = await serve(({ method }, response) => response.end(method === 'GET' ? big : ''));
  const code = `head -c 8000000 /dev/zero > /tmp/a
    for n in $(seq 8); do curl -s -H Expect: --data-binary @/tmp/a ${url} & curl -s ${url} | wc -c & done; wait`;
  const { data, error } = await shell(code, { allowHosts: [host], limits: { memory: '512MB', processes: 64 } });
  assert.deepEqual([error, data], [null, '8000000\n'.repeat(8)]);
});

const PROXY = 'import socket\ndef proxy(): return socket.create_connection(("127.0.0.1", 3128))';

test('a request with an unknown Expect header is counted, and ends its connection', async () => {
  const send = (connections, each) => `${PROXY}
for n in range(${connections}):
  s = proxy()
  s.sendall(b"GET http://denied.test/ HTTP/1.1\\r\\nExpect: x\\r\\n\\r\\n" * ${each})
  try: print(len(s.recv(100)))
  except OSError: print(0)`;
  const { data, meta } = await python(send(1, 1));
  assert.deepEqual([data, /Expect/.test(meta.denials[0]?.reason)], [0, true]);
  assert.equal((await python(send(30, 100), { limits: { requests: 1 } })).error?.code, 'NETWORK_LIMIT');
});

test('a body is not read beyond the limit, and its client is told why', async () => {
  const { url, host, seen } = await serve();
  const options = { allowHosts: [host], limits: { response: '1MB' } };
  const endless = `${PROXY}
s = proxy()
s.sendall(b"POST ${url} HTTP/1.1\\r\\nContent-Length: 200000000\\r\\n\\r\\n")
try:
  for n in range(100): s.sendall(bytes(10**6))
except OSError: print("closed")`;
  const { data, meta } = await python(endless, options);
  assert.deepEqual([data, meta.denials[0]?.kind], ['closed\n', 'limit']);
  const post = await shell(`head -c 3M /dev/zero | curl -s --data-binary @- ${url}`, options);
  assert.deepEqual([/body is larger/.test(post.error?.message ?? post.data), seen.length], [true, 0]);
});

test('a request body may come in small chunks, but a flood of them ends the call', async () => {
  const { url, host, seen } = await serve();
  const send = (pieces) => `${PROXY}
s = proxy()
s.sendall(b"POST ${url} HTTP/1.1\\r\\nTransfer-Encoding: chunked\\r\\n\\r\\n" + b"1\\r\\nx\\r\\n" * ${pieces} + b"0\\r\\n\\r\\n")
s.recv(100)`;
  assert.equal((await python(send(10_000), { allowHosts: [host] })).error, null);
  assert.match((await python(send(1_000_000), { allowHosts: [host] })).error?.message, /small pieces/);
  assert.deepEqual(
    seen.map(({ body }) => body.length),
    [10_000],
  );
});

test('a status text and a file name beyond ASCII pass through the proxy, with a body or without', async () => {
  const head = ['HTTP/1.1 200 Готово', 'content-length: 2', 'content-disposition: attachment; filename="Отчёт.csv"'];
  const { url, host } = await serve(({ socket, method }) =>
    socket.end([...head, 'connection: close', '', method === 'HEAD' ? '' : 'ok'].join('\r\n')),
  );
  for (const flag of ['--include', '--head']) {
    const lines = (await shell(`curl -s ${flag} ${url}`, { allowHosts: [host] })).data.split('\r\n');
    for (const line of head) assert.ok(lines.includes(line), `${flag} lacks ${line}: ${lines}`);
    assert.equal(lines.at(-1), flag === '--head' ? '' : 'ok');
  }
});
