/** Tests how network rules match hosts, addresses, methods and paths. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { judge } from '../support/policy.js';

function expect({ allows }, { yes = [], no = [] }) {
  for (const url of yes) assert.equal(allows(url), true, `${url} should be allowed`);
  for (const url of no) assert.equal(allows(url), false, `${url} should be denied`);
}

test('a host name allows only that host, on ports 80 and 443', () => {
  expect(judge({ allow: ['api.example.com'] }), {
    yes: ['https://api.example.com/', 'http://API.Example.COM./x', 'https://api。example。com/'],
    no: [
      'https://api.example.com:8443/',
      'https://example.com/',
      'https://x.api.example.com/',
      'https://api.example.com.evil.test/',
      'https://api.example.com@evil.test/',
      'https://evil.test\\@api.example.com/',
      'https://evil.test#api.example.com',
      'https://xapi.example.com/',
      'ftp://api.example.com/',
      'file:///etc/passwd',
      'api.example.com',
    ],
  });
});

test('a wildcard allows any subdomain, and not the apex', () => {
  expect(judge({ allow: ['*.example.org'] }), {
    yes: ['https://a.example.org/', 'https://a.b.example.org/'],
    no: ['https://example.org/', 'https://badexample.org/', 'https://.example.org/', 'https://*.example.org/'],
  });
});

test('an international name matches its punycode', () => {
  expect(judge({ allow: ['bücher.example'] }), {
    yes: ['https://xn--bcher-kva.example/', 'https://BÜCHER.example/'],
    no: ['https://bucher.example/'],
  });
});

test('an IP address allows every notation of that address, and no other address', () => {
  expect(judge({ allow: ['127.0.0.1:8080'] }), {
    yes: ['127.0.0.1', '2130706433', '0x7f.1', '0177.0.0.1', '[::ffff:127.0.0.1]'].map(
      (host) => `http://${host}:8080/`,
    ),
    no: ['http://127.0.0.1/', 'http://127.0.0.2:8080/', 'http://localhost:8080/', 'http://[::1]:8080/'],
  });
});

const NON_PUBLIC = [
  '0.0.0.0',
  '10.1.2.3',
  '100.100.100.200',
  '127.0.0.1',
  '169.254.169.254',
  '172.31.0.1',
  '192.0.0.192',
  '192.168.1.1',
  '198.18.0.1',
  '224.0.0.1',
  '255.255.255.255',
  '::',
  '::1',
  '::7f00:1',
  '::ffff:10.0.0.1',
  '64:ff9b::a00:1',
  '2002:a00:1::',
  '2001::1',
  'fd00:ec2::254',
  'fe80::1',
  'fec0::1',
  'ff02::1',
];

test('"*" does not allow a non-public address, whether literal or resolved', () => {
  const { allows, allowsAt } = judge({ allow: ['*'] });
  for (const address of NON_PUBLIC) {
    assert.equal(allows(`http://${address.includes(':') ? `[${address}]` : address}/`), false, address);
    assert.equal(allowsAt('http://a.test/', address), false, address);
  }
  assert.deepEqual([allows('http://localhost/'), allows('http://x.localhost/')], [false, false]);
  assert.equal(allowsAt('http://a.test/', 'fe80::1%eth0'), false);
  assert.deepEqual(
    [allowsAt('http://a.test/', '93.184.216.34'), allowsAt('http://a.test/', '2606:4700::1')],
    [true, true],
  );
});

test('a name may resolve to a non-public address only with "private"', () => {
  assert.equal(judge({ allow: ['wiki.test'] }).allowsAt('http://wiki.test/', '10.0.0.1'), false);
  assert.equal(judge({ allow: ['wiki.test', '10.0.0.1'] }).allowsAt('http://wiki.test/', '10.0.0.1'), false);
  assert.equal(
    judge({ allow: [{ host: 'wiki.test', private: true }] }).allowsAt('http://wiki.test/', '10.0.0.1'),
    true,
  );
});

test('localhost means loopback, whatever it resolves to', () => {
  const { allowsAt } = judge({ allow: ['localhost:8080'] });
  assert.deepEqual(
    ['127.0.0.1', '::1', '10.0.0.1', '93.184.216.34'].map((address) => allowsAt('http://localhost:8080/', address)),
    [true, true, false, false],
  );
});

test('a deny entry always wins, on every port and on a resolved address', () => {
  const policy = judge({ allow: ['*', 'ads.test:8443'], deny: ['ads.test', '93.184.216.34'] });
  expect(policy, { yes: ['https://a.test/'], no: ['https://ADS.test./', 'https://ads.test:8443/'] });
  assert.equal(policy.allowsAt('https://a.test/', '93.184.216.34'), false);
  assert.equal(policy.decision('https://ads.test/').rule.host, 'ads.test');
});

test("only an entry's methods are allowed, and TRACE and CONNECT never are", () => {
  const { allows } = judge({ allow: [{ host: 'a.test', methods: ['get'] }, 'b.test'] });
  assert.deepEqual(
    ['GET', 'get', 'POST', 'HEAD'].map((method) => allows('https://a.test/', method)),
    [true, true, false, false],
  );
  for (const method of ['TRACE', 'CONNECT', 'GET /x']) assert.equal(allows('https://b.test/', method), false);
  assert.equal(allows('https://a.test/', 'GET', [['X-HTTP-Method-Override', 'DELETE']]), false);
});

test('a path rule covers its root and dotfiles, and rejects paths that servers interpret differently', () => {
  const at = (paths) => paths.map((path) => `https://a.test${path}`);
  expect(judge({ allow: [{ host: 'a.test', paths: ['/repos/**'] }] }), {
    yes: at(['/repos', '/repos/', '/repos/a/b?x=/admin', '/repos/.github', '/x/../repos/a', '/repos/a%20b']),
    no: at([
      '/',
      '/reposx',
      '/Repos/a',
      '/repos/../admin',
      '/repos/%2e%2e/admin',
      '/repos/..%2fadmin',
      '/repos/..%5Cadmin',
      '/repos/..\\admin',
      '/repos/..;/admin',
      '/repos/%252e%252e/admin',
      '/repos/a%00',
      '//repos/../admin',
    ]),
  });
});

test('a denied path is denied in every encoding', () => {
  const at = (paths) => paths.map((path) => `https://a.test${path}`);
  expect(judge({ allow: ['a.test'], deny: [{ host: 'a.test', paths: ['/admin/**', '/keys'] }] }), {
    yes: at(['/', '/administrator', '/public/admin']),
    no: at([
      '/admin',
      '/ADMIN/x',
      '/%61dmin/x',
      '//admin/x',
      '/admin;x/y',
      '/x/..%2fadmin',
      '/keys/',
      '/keys;a',
      '/;/keys',
    ]),
  });
});
