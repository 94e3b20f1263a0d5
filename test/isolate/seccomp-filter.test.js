/** The jail's seccomp filter, on both architectures. */
import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { test } from 'node:test';
import { buildFilter } from '../../sandboxes/jail/seccomp-filter.ts';
import { ABSENT, ARCHITECTURES, SYSCALLS, syscallNumber } from '../../src/backends/seccomp.ts';
import { runFilter } from '../support/bpf.js';
import { HEADERS, syscallsIn } from './syscall-numbers.js';

const PID = 4321;
const decide = (architecture, ...call) => runFilter(buildFilter(architecture, PID), architecture, ...call);

for (const architecture of Object.keys(ARCHITECTURES)) {
  const call = (name, ...args) => decide(architecture, syscallNumber(name, architecture), args);
  const skip = !existsSync(HEADERS[architecture]) && `${HEADERS[architecture]} is not installed`;

  test(`${architecture}: every system call has the number in the kernel's headers`, { skip }, () => {
    const numbers = syscallsIn(readFileSync(HEADERS[architecture], 'utf8'));
    for (const name of Object.keys(SYSCALLS))
      assert.equal(syscallNumber(name, architecture), numbers[name] ?? ABSENT, name);
  });

  test(`${architecture}: a system call with no rule is refused`, () => {
    const known = Object.keys(SYSCALLS).map((name) => syscallNumber(name, architecture));
    for (let number = 0; number < 1024; number++)
      if (!known.includes(number)) assert.equal(decide(architecture, number), 'EPERM', String(number));
    const onlyForSetup =
      'openat socket execve kill io_uring_setup io_uring_enter prctl seccomp fcntl prlimit64 close_range';
    for (const name of onlyForSetup.split(' ')) assert.equal(call(name), 'EPERM', name);
    assert.equal(call('read'), 'allow');
  });

  test(`${architecture}: another architecture's calls and x32 calls kill the process`, () => {
    const [I386, ARM, read] = [0x40000003, 0x40000028, syscallNumber('read', architecture)];
    for (const audit of [I386, ARM]) assert.equal(decide(architecture, read, [], audit), 'kill');
    assert.equal(decide(architecture, 0x40000000 + read), 'kill');
  });

  test(`${architecture}: clone makes only threads, and a signal goes only to the process itself`, () => {
    const [PTHREAD, FORK, NEW_NETWORK] = [0x3d0f00, 0x1200011, 0x40000000];
    const flags = [PTHREAD, FORK, PTHREAD | NEW_NETWORK];
    assert.deepEqual(
      flags.map((flag) => call('clone', flag)),
      ['allow', 'EPERM', 'EPERM'],
    );
    assert.equal(call('clone3'), 'ENOSYS');
    assert.deepEqual([call('tgkill', PID), call('tgkill', PID + 1)], ['allow', 'EPERM']);
    const [DONTNEED, HWPOISON] = [4, 100];
    assert.deepEqual([call('madvise', 0, 0, DONTNEED), call('madvise', 0, 0, HWPOISON)], ['allow', 'EPERM']);
  });
}
