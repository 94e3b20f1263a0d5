/** Compares the choice of a proxy with that of the real curl. Every proxy and every server is on loopback. */
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { test } from 'node:test';
import { findProxy } from '../../src/broker/transport/proxy-settings.ts';
import { decideRequest } from '../../src/policy/network.ts';
import { serve } from '../support/server.js';

const [first, second] = [await serve(), await serve()];
const arrivals = [];
for (const { server, port } of [first, second]) {
  const record = ({ headers }) => arrivals.push([port, headers['proxy-authorization']]);
  server.on('request', record).on('connect', (request, socket) => record(request) && socket.destroy());
}
const direct = await serve();

function choose(url, env) {
  const allow = [{ host: '*', port: '*', private: true }];
  return findProxy(decideRequest({ allow, deny: [] }, { url, method: 'GET' }).target, {}, env);
}

/** `--connect-to` leads a direct connection to this file's own server, whatever the URL's host is. */
async function assertAsCurl(url, env) {
  const args = ['-q', '--silent', '--globoff', '--connect-to', `::${direct.host}`, url];
  await new Promise((resolve) => execFile('curl', args, { env: { PATH: process.env.PATH, ...env } }, resolve));
  const { port, credentials } = choose(url, env) ?? {};
  const login = credentials && `Basic ${Buffer.from(`${credentials.user}:${credentials.password}`).toString('base64')}`;
  assert.deepEqual(port ? [[port, login]] : [], arrivals.splice(0), `${url} with ${JSON.stringify(env)}`);
}

test('the same variable wins as for curl', async () => {
  const [a, b] = [first.url, second.url];
  const environments = [
    {},
    { http_proxy: a, HTTP_PROXY: b },
    { https_proxy: a, HTTPS_PROXY: b },
    { https_proxy: '', HTTPS_PROXY: b },
    { ALL_PROXY: a },
    { all_proxy: a, ALL_PROXY: b },
    { all_proxy: a, http_proxy: b },
    { all_proxy: a, HTTPS_PROXY: b },
    { all_proxy: a, no_proxy: 'b.test', NO_PROXY: 'a.test' },
    { all_proxy: a, no_proxy: '', NO_PROXY: 'a.test' },
  ];
  for (const env of environments) for (const url of ['http://a.test/', 'https://a.test/']) await assertAsCurl(url, env);
});

test("a proxy's URL is read as curl reads it", async () => {
  const { host } = first;
  const urls = [
    host,
    `HTTP://${host}/`,
    `me:pw@${host}`,
    `http://me@${host}`,
    `http://CORP%5Cme:p%40%3A%2Fss%C3%A9@${host}`,
    `http://me:100%@${host}`,
  ];
  for (const https_proxy of urls) await assertAsCurl('https://a.test/', { https_proxy });
});

test('NO_PROXY exempts the same hosts as for curl', async () => {
  const cases = {
    'corp.test': ['corp.test', 'a.b.corp.test', 'CORP.test.', 'notcorp.test', 'corp.test.other.test', 'corp.test:8080'],
    '.corp.test': ['corp.test', 'a.corp.test', 'notcorp.test'],
    'CORP.Test.': ['corp.test', 'a.corp.test.'],
    ' a.test , ,b.test,': ['a.test', 'b.test', 'c.test'],
    '*': ['a.test', '127.0.0.1'],
    '127.1.0.0/16,127.2.2.2': ['127.1.255.1', '127.2.2.2', '127.2.2.22', '127.0.0.1', '[::1]', 'localhost'],
    '127.0.0.9/29': ['127.0.0.15', '127.0.0.16'],
    '0.0.1,127.0.0.1/33': ['127.0.0.1'],
    '::1': ['[::1]', '127.0.0.1'],
    localhost: ['localhost', '127.0.0.1'],
  };
  for (const [NO_PROXY, hosts] of Object.entries(cases))
    for (const host of hosts) await assertAsCurl(`http://${host}/`, { http_proxy: first.url, NO_PROXY });
});

test('NO_PROXY also takes IPv6 ranges, spaces, wildcards and ports, and HTTP_PROXY works in upper case', () => {
  const isExempt = (NO_PROXY, host) => choose(`http://${host}/`, { HTTP_PROXY: 'proxy.test', NO_PROXY }) === undefined;
  const cases = [
    ['fd00::/8', '[fd12::1]', '[fe80::1]'],
    ['a.test b.test', 'b.test', 'c.test'],
    ['*.corp.test', 'a.corp.test', 'notcorp.test'],
    ['a.test:8080', 'a.test:8080', 'a.test'],
    ['[::1]:8080', '[::1]:8080', '[::1]'],
  ];
  for (const [list, exempt, other] of cases)
    assert.deepEqual([isExempt(list, exempt), isExempt(list, other)], [true, false], list);
});

test("a proxy without a port has curl's default", () => {
  const urls = ['p.test', 'http://p.test', 'http://p.test:80', 'https://p.test', 'socks5h://[::1]'];
  assert.deepEqual(
    urls.map((all_proxy) => choose('http://a.test/', { all_proxy }).port),
    [1080, 1080, 80, 443, 1080],
  );
});

test('an invalid value is an error that names the variable, and not its password', () => {
  for (const ALL_PROXY of [
    'ftp://me:hunter2@p.test',
    'http://me:hunter2#1@p.test',
    'http://me:12/hunter2@p.test',
    'http://',
  ])
    assert.throws(() => choose('http://a.test/', { ALL_PROXY }), { message: /^ALL_PROXY (?!.*hunter2)/ });
});
