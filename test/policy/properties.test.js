/** Property-based tests of host normalization and network rule matching. */
import assert from 'node:assert/strict';
import { BlockList } from 'node:net';
import { posix } from 'node:path';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { hostMatches, isPublicAddress, normalizeHost } from '../../src/policy/hosts.ts';
import { decideRequest, ruleCovers } from '../../src/policy/network.ts';
import { judge } from '../support/policy.js';

const holds = (...parts) => fc.assert(fc.property(...parts), { seed: 20_240_607, numRuns: 2000 });
const byte = fc.nat(255);
const ruleFor = (host, more) => ({ host, origin: 'test', ...more });
const allows = (rules, url, method = 'GET') =>
  decideRequest({ allow: [], deny: [], ...rules }, { url, method }).allowed;

test('host normalization is idempotent', () => {
  const written = fc.oneof(fc.domain(), fc.ipV4Extended(), fc.ipV6(), fc.string({ unit: 'grapheme' }));
  holds(written, (text) => {
    const host = normalizeHost(text);
    if (host !== undefined) assert.equal(normalizeHost(host), host);
  });
});

test('letter case and a trailing dot do not affect a decision', () => {
  holds(
    fc.domain().chain((host) => fc.tuple(fc.constant(host), fc.mixedCase(fc.constant(host)))),
    fc.boolean(),
    ([host, mixed], dot) => {
      fc.pre(normalizeHost(host) === host);
      const url = `https://${mixed}${dot ? '.' : ''}/`;
      assert.equal(allows({ allow: [ruleFor(host)] }, url), true);
      assert.equal(allows({ allow: [ruleFor('*')], deny: [ruleFor(host)] }, url), false);
    },
  );
});

test('a wildcard matches exactly the names with more labels in front', () => {
  const labels = fc.array(fc.constantFrom('a', 'b', 'ab', 'ba'), { minLength: 1, maxLength: 4 });
  holds(labels, labels, (suffix, name) => {
    const expected = name.length > suffix.length && String(name.slice(-suffix.length)) === String(suffix);
    assert.equal(hostMatches(`*.${suffix.join('.')}`, name.join('.')), expected);
  });
});

test('every notation of an IPv4 address is the same host', () => {
  holds(fc.tuple(byte, byte, byte, byte), (bytes) => {
    const [dotted, number] = [bytes.join('.'), Buffer.from(bytes).readUInt32BE()];
    const spellings = [
      String(number),
      `0x${number.toString(16)}`,
      bytes.map((part) => `0${part.toString(8)}`).join('.'),
      `${bytes[0]}.${number % 2 ** 24}`,
      `${dotted}.`,
      `[::ffff:${dotted}]`,
    ];
    for (const spelling of spellings) assert.equal(normalizeHost(spelling), dotted);
  });
});

test('no address of a private range is public, bare or wrapped in IPv6', () => {
  const ranges = new BlockList();
  const subnets =
    '0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.168.0.0/16 224.0.0.0/3';
  for (const [network, bits] of subnets.split(' ').map((subnet) => subnet.split('/')))
    ranges.addSubnet(network, Number(bits));
  const start = fc.constantFrom([0], [10], [100], [127], [169, 254], [172], [192, 168], [230], [250]);
  holds(start, fc.tuple(byte, byte, byte), (first, rest) => {
    const bytes = [...first, ...rest].slice(0, 4);
    const address = bytes.join('.');
    assert.equal(isPublicAddress(address), !ranges.check(address));
    const groups = Buffer.from(bytes).toString('hex').replace(/^.{4}/, '$&:');
    for (const wrapped of ranges.check(address)
      ? [`::ffff:${groups}`, `::${groups}`, `64:ff9b::${groups}`, `2002:${groups}::`]
      : [])
      assert.equal(isPublicAddress(wrapped), false, wrapped);
  });
});

const separator = fc.constantFrom('/', '/', '//', '\\', '%2f', '%5C', '%252f');
const segment = fc.constantFrom('ok', 'admin', 'ADMIN', '%61dmin', '.', '..', '..', '.%2E', '%252e%252e', '.\t.');
const step = fc.tuple(separator, segment, fc.constantFrom('', '', '', ';', ';x', '%3b')).map((parts) => parts.join(''));
const trickyPath = fc
  .tuple(fc.constantFrom('/', '/ok/', '/ok/a', '/admin'), fc.array(step, { maxLength: 3 }))
  .map(([start, steps]) => start + steps.join(''));

/** The paths that different kinds of server could resolve a request to. */
function readings(path) {
  const decode = (text) => text.replace(/%([\da-f]{2})/gi, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)));
  return [path, decode(path), decode(decode(path))]
    .flatMap((text) => [text, text.replaceAll('\\', '/')])
    .flatMap((text) => [text, text.replace(/;[^/]*/g, '')])
    .map((text) => `${posix.normalize(text)}/`);
}

test('an allowed path matches its rule however a server interprets it', () => {
  const { decision } = judge({ allow: [{ host: 'a.test', paths: ['/ok/**'] }] });
  holds(trickyPath, (path) => {
    const { allowed, target } = decision(`https://a.test${path}`);
    for (const reading of allowed ? readings(target.path) : []) assert.match(reading, /^\/ok\//);
  });
});

test('an allowed path matches no deny rule however a server interprets it', () => {
  const { decision } = judge({ allow: ['a.test'], deny: [{ host: 'a.test', paths: ['/admin/**'] }] });
  holds(trickyPath, (path) => {
    const { allowed, target } = decision(`https://a.test${path}`);
    for (const reading of allowed ? readings(target.path) : []) assert.doesNotMatch(reading, /^\/admin\//i);
  });
});

const optional = (...values) => fc.constantFrom(undefined, ...values);
const anyRule = fc.record({
  host: fc.constantFrom('*', '*.a.test', 'a.test', 'x.a.test', '127.0.0.1'),
  port: optional(443, 8080, '*'),
  methods: optional(['GET'], ['GET', 'POST']),
  paths: optional(['/**'], ['/a/**'], ['/a/b'], ['/ab/*']),
  private: optional(true),
});
const anyRequest = fc
  .tuple(
    fc.constantFrom('a.test', 'x.a.test', '127.0.0.1'),
    fc.constantFrom(80, 443, 8080),
    fc.constantFrom('/', '/a', '/a/b', '/ab/c'),
    fc.constantFrom('GET', 'POST'),
  )
  .map(([host, port, path, method]) => [`http://${host}:${port}${path}`, method]);

test('an entry that covers another allows everything that the other allows', () => {
  holds(anyRule, anyRule, fc.array(anyRequest, { minLength: 10 }), (broad, narrow, requests) => {
    for (const request of ruleCovers(broad, narrow) ? requests : [])
      assert.ok(allows({ allow: [broad] }, ...request) || !allows({ allow: [narrow] }, ...request));
  });
});

test('moving an entry to the deny list denies everything that it allowed', () => {
  holds(fc.array(anyRule), anyRule, anyRequest, (allow, entry, request) => {
    if (allows({ allow: [entry] }, ...request)) assert.equal(allows({ allow, deny: [entry] }, ...request), false);
  });
});
