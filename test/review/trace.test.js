import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { parseTraceLine } from '../../src/backends/process/trace.ts';

test("a file's name cannot pass for flags, a result or another file", () => {
  const line = String.raw`7<cat> openat(AT_FDCWD</tmp>, "a\", O_RDWR) = 3</x> \303\251", O_RDONLY) = -1 ENOENT (No such file)`;
  assert.deepEqual(parseTraceLine(line), [
    { type: 'file.read', path: '/tmp/a", O_RDWR) = 3</x> é', by: 'cat', failed: true },
  ]);
});

test('a file is read by the program that a process last started, whatever strace still calls it', () => {
  const renamed = new Map();
  const lines = [
    '7<python> execve("/bin/tool", ["tool"], 0x1) = 0',
    '7<python> execve("/bin/none", ["none"], 0x1) = -1 ENOENT (No such file)',
    '7<python> open("/a", O_RDONLY) = 3</a>',
    '8<python> open("/a", O_RDONLY) = 3</a>',
  ];
  const readers = lines.flatMap((line) => parseTraceLine(line, renamed)).flatMap(({ by }) => by ?? []);
  assert.deepEqual(readers, ['tool', 'python']);
});

test('a connection is read in both address families, and one to the proxy is left out', () => {
  const connect = (address) =>
    parseTraceLine(`7<a> connect(3<socket:[1]>, {${address}}, 16) = -1 ENETUNREACH (No route)`);
  assert.deepEqual(
    [
      ...connect('sa_family=AF_INET, sin_port=htons(9), sin_addr=inet_addr("192.0.2.1")'),
      ...connect(
        'sa_family=AF_INET6, sin6_port=htons(7), sin6_flowinfo=htonl(0), inet_pton(AF_INET6, "2001:db8::1", &sin6_addr), sin6_scope_id=0',
      ),
      ...connect('sa_family=AF_INET, sin_port=htons(3128), sin_addr=inet_addr("127.0.0.1")'),
    ].map(({ host, port }) => `${host} ${port}`),
    ['192.0.2.1 9', '2001:db8::1 7'],
  );
});

test('a forged line gives at most two events, each of a bounded size', () => {
  const piece = fc.constantFrom('"', '\\"', '\\', '<', '>', '/..', ') = 0', ', ', '\\777', 'a'.repeat(5000));
  const call = fc.constantFrom('openat', 'rename', 'connect', 'unlink');
  fc.assert(
    fc.property(call, fc.array(piece), (name, pieces) => {
      const events = parseTraceLine(`1<a> ${name}(${pieces.join('')}) = 0`);
      assert.ok(events.length <= 2 && events.every(({ path = '' }) => path.length < 9000));
    }),
    { seed: 4, numRuns: 1000 },
  );
});
