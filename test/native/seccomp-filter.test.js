/** The native backend's seccomp filter, on both architectures. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { buildNativeFilter } from '../../src/backends/process/drivers/bubblewrap/seccomp-filter.ts';
import { ARCHITECTURES, syscallNumber } from '../../src/backends/seccomp.ts';
import { runFilter } from '../support/bpf.js';

for (const architecture of Object.keys(ARCHITECTURES)) {
  const decide = (...call) => runFilter(buildNativeFilter(architecture), architecture, ...call);
  const call = (name, ...args) => decide(syscallNumber(name, architecture), args);

  test(`${architecture}: a native sandbox can start processes and threads, but no namespace`, () => {
    const [PTHREAD, FORK, NEW_USER, NEW_MOUNTS] = [0x3d0f00, 0x1200011, 0x10000000, 0x20000];
    const flags = [PTHREAD, FORK, FORK | NEW_USER, FORK | NEW_MOUNTS];
    assert.deepEqual(
      flags.map((flag) => call('clone', flag)),
      ['allow', 'allow', 'EPERM', 'EPERM'],
    );
    assert.deepEqual([call('unshare'), call('setns'), call('clone3')], ['EPERM', 'EPERM', 'ENOSYS']);
  });

  test(`${architecture}: a native sandbox has no keyring, no io_uring and no socket that leaves its namespace`, () => {
    assert.deepEqual([call('keyctl'), call('add_key'), call('io_uring_setup')], ['EPERM', 'EPERM', 'ENOSYS']);
    const [UNIX, INET, INET6, PACKET, ALG, VSOCK] = [1, 2, 10, 17, 38, 40];
    for (const family of [UNIX, INET, INET6]) assert.equal(call('socket', family), 'allow');
    for (const family of [PACKET, ALG, VSOCK]) assert.equal(call('socket', family), 'EAFNOSUPPORT');
  });

  test(`${architecture}: unknown system calls fail, and another architecture's kill the process`, () => {
    const read = syscallNumber('read', architecture);
    assert.deepEqual([decide(read), decide(453), decide(1000)], ['allow', 'ENOSYS', 'ENOSYS']);
    assert.deepEqual([decide(read, [], 0x40000003), decide(0x40000000 + read)], ['kill', 'kill']);
  });
}
