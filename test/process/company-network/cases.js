/** Tests skills, installs and the model client behind real proxies. company-network.test.js runs this file. */
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { createChatClient } from '../../../src/agent/eval/chat-client.ts';
import '../../support/engine.js';
import { policyFile } from '../../support/policy.js';
import { cli, folder, openSandbox, script } from '../../support/sandbox.js';
import { FETCHER } from '../../support/skills.js';
import { readAnswers, serveWebSocket, WEBSOCKET_CLIENT } from '../../support/websocket.js';
import { serveRegistry } from '../registry.js';
import { createAuthority, serveAt, startSocks, startSquid } from './servers.js';

for (const name of Object.keys(process.env)) if (/CERT|_CA_/.test(name)) delete process.env[name];

const LOGIN = { user: 'me', password: 'p@ss:w/rd' };
const USER_INFO = `me:${encodeURIComponent(LOGIN.password)}`;
const [SQUID, GUARDED_SQUID, SOCKS] = ['127.0.0.1:3128', '127.0.0.1:3129', '127.0.0.1:1080'];
/** Only Squid knows the last two names, and it has another address for rebound.test than the host does. */
const SQUID_HOSTS =
  '11.0.0.1 api.test\n127.0.0.2 wiki.test rebound.test\n11.0.0.1 outside.test\n127.0.0.3 registry.test\n';

const company = createAuthority(['api.test', 'outside.test']);
writeFileSync(join(process.env.COMPANY_DIR, 'system-store.pem'), company.pem);

/** Answers with the server's own address, the Host header, whether Squid has handled the request, and its body's size. */
async function report(request, response) {
  const { socket, headers, url } = request;
  const { length } = Buffer.concat(await request.toArray());
  const content = [socket.localAddress, headers.host, headers.via ? 'via' : 'unchanged', length].join(' ');
  const isChat = url.endsWith('/completions');
  response.end(isChat ? JSON.stringify({ choices: [{ message: { content } }] }) : content);
}
await Promise.all([
  serveWebSocket(undefined, () => serveAt('11.0.0.1', 443, report, company.identity)),
  serveWebSocket(undefined, () => serveAt('11.0.0.1', 80, report)),
  serveAt('11.0.0.1', 8443, report, company.identity),
  serveAt('127.0.0.2', 80, report),
  startSquid(3128, SQUID_HOSTS),
  startSquid(3129, SQUID_HOSTS, LOGIN),
  startSocks(1080, LOGIN),
]);

function withVariables(variables) {
  Object.assign(process.env, variables);
  return { [Symbol.dispose]: () => Object.keys(variables).map((name) => delete process.env[name]) };
}

const ALLOW = ['*.test', 'api.test:8443', 'api.test:25', { host: 'wiki.test', private: true }];
const checking = await openSandbox({ policy: { network: { allow: ALLOW } } });
const trusting = await openSandbox({ policy: { network: { allow: ALLOW, proxyResolves: true } } });

/** Resolves with the response's text, or else the error's message. */
async function get(url, variables, sandbox = checking) {
  using _variables = withVariables(variables);
  const { data, error } = await sandbox.exec(FETCHER, { input: { url } });
  return data?.text ?? error.message;
}

test("HTTPS works through Squid, with an authority from the system's store", async () => {
  assert.equal(await get('https://api.test/', { HTTPS_PROXY: SQUID }), '11.0.0.1 api.test unchanged 0');
  assert.match(await get('https://api.test:8443/', { HTTPS_PROXY: SQUID }), /403: its rules allow no tunnel .* 8443$/);
  assert.match(
    await get('https://api.test:8443/', { HTTPS_PROXY: SQUID, NO_PROXY: 'test' }),
    /^11.0.0.1 api.test:8443/,
  );
});

test('plain HTTP works through Squid, by name where the policy allows any address', async () => {
  assert.equal(await get('http://wiki.test/', { HTTP_PROXY: SQUID }), '127.0.0.2 wiki.test via 0');
  assert.equal(await get('http://outside.test/', { HTTP_PROXY: SQUID }, trusting), '11.0.0.1 outside.test via 0');
  assert.match(await get('http://outside.test/', { HTTP_PROXY: SQUID }), /does not resolve .* network.proxyResolves/);
  assert.match(await get('http://api.test:25/', { HTTP_PROXY: SQUID }), /status 403 \(ERR_ACCESS_DENIED\)$/);
});

test('a name that Squid would resolve to a private address still leads to the address that was checked', async () => {
  using _variables = withVariables({ HTTP_PROXY: SQUID });
  const { data, meta } = await checking.exec(FETCHER, { input: { url: 'http://rebound.test/' } });
  assert.match(data.text, /^11\.0\.0\.1 /);
  assert.match(meta.warnings.join(), /the address that was checked in place of a host name/);
});

test("Squid's login works, and its refusals name the cause without the password", async () => {
  const as = (user) => ({ ALL_PROXY: `http://${user}${GUARDED_SQUID}` });
  for (const url of ['http://api.test/', 'https://api.test/']) {
    assert.match(await get(url, as(`${USER_INFO}@`)), /^11\.0\.0\.1 /);
    assert.match(await get(url, as('')), /407: it needs a user name and password in ALL_PROXY$/);
    assert.match(await get(url, as('me:wrong@')), /407: it did not accept the user name and password in ALL_PROXY$/);
  }
  const refused = await get('http://api.test:25/', as(`${USER_INFO}@`));
  assert.equal(
    refused,
    'fetch failed: http://api.test:25 could not be reached: the proxy refused the request with status 403 (ERR_ACCESS_DENIED)',
  );
  assert.match(
    await get('http://api.test/', { ALL_PROXY: '127.0.0.1:9' }),
    /proxy in ALL_PROXY failed with ECONNREFUSED$/,
  );
});

test('a SOCKS proxy works, with its login', async () => {
  const ALL_PROXY = `socks5://${USER_INFO}@${SOCKS}`;
  for (const url of ['http://api.test/', 'https://api.test/']) {
    assert.equal(await get(url, { ALL_PROXY }), '11.0.0.1 api.test unchanged 0');
    assert.equal(
      await get(url, { ALL_PROXY: ALL_PROXY.replace('5', '5h') }, trusting),
      '11.0.0.1 api.test unchanged 0',
    );
  }
  assert.match(
    await get('https://api.test/', { ALL_PROXY: `socks5://me:wrong@${SOCKS}` }),
    /ALL_PROXY .*Authentication failed$/,
  );
});

test('a process uploads and opens a WebSocket through Squid', async () => {
  using _variables = withVariables({ ALL_PROXY: SQUID });
  const code = `for scheme in http https; do head -c 3M /dev/zero | curl -s -T - $scheme://api.test/a; echo; done
    curl -s -H 'Connection: Upgrade' -H 'Upgrade: websocket' http://api.test/
    URL=wss://api.test node -e '${WEBSOCKET_CLIENT}' hello`;
  const [plain, secure, refusal, answers] = (await trusting.exec(script(code, 'a.sh'))).data.split('\n');
  assert.deepEqual([plain, secure], ['11.0.0.1 api.test via 3145728', '11.0.0.1 api.test unchanged 3145728']);
  assert.match(refusal, /A WebSocket needs a tunnel, so use wss/);
  assert.deepEqual(readAnswers(answers), ['hello', 1000, '']);
});

test("the model client uses the proxy and the system's store, but no proxy for this machine", async () => {
  using _variables = withVariables({ ALL_PROXY: SQUID });
  const ask = async (endpoint) => (await createChatClient(endpoint, { model: 'a' }).send([])).content;
  assert.match(await ask('https://outside.test/v1'), /^11\.0\.0\.1 outside\.test /);
  assert.match(await ask('http://127.0.0.2/v1'), / unchanged /);
});

test("an install uses the certificate authority and the proxy of npm's and pip's own settings", async () => {
  const { pem, identity } = createAuthority(['registry.test']);
  const atRegistry = async (handle) => ({
    ...(await serveAt('127.0.0.3', 443, handle, identity)),
    url: 'https://registry.test',
  });
  const { env } = await serveRegistry({}, atRegistry);
  const file = script(`\uFEFF${pem.replaceAll('\n', '\r\n')}`, 'ca.pem');
  const policy = ['--policy', policyFile('install: allow\nnetwork: {proxyResolves: true}')];
  const run = async (files, more) => (await cli(['exec', folder(files), ...policy], { env: { ...env, ...more } })).json;

  const node = {
    'package.json': '{"dependencies": {"greet": "^1"}}',
    'index.mjs': 'import { word } from "greet"; console.log(word)',
  };
  writeFileSync(env.npm_config_userconfig, `https-proxy=http://${SQUID}\ncafile=${file}\n`);
  assert.equal((await run(node)).data, 'hello\n');
  const python = { 'requirements.txt': 'greet==1.0\n', 'main.py': 'import greet; print(greet.WORD)' };
  const PIP_CONFIG_FILE = script(`[global]\nproxy = ${SQUID}\ncert = ${file}\n`, 'pip.conf');
  assert.equal((await run(python, { PIP_CONFIG_FILE })).data, 'hello\n');
});
