/** Runs company-network/cases.js in network and mount namespaces of its own, from which nothing can leave. */
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

const PROGRAMS = ['/usr/sbin/squid', '/usr/bin/microsocks', '/bin/ip'];
/** In CI nothing is skipped, so a missing program fails the test. */
const skip = !process.env.CI && !PROGRAMS.every(existsSync) && 'needs squid, microsocks and iproute2';

test('skills and installs work behind Squid, a SOCKS proxy and a private certificate authority', { skip }, () => {
  const namespaces = ['--user', '--map-root-user', '--net', '--mount'];
  const cases = [process.execPath, '--test-reporter=spec', join(import.meta.dirname, 'company-network/cases.js')];
  const env = { ...process.env, NODE_TEST_CONTEXT: undefined };
  const setUp = join(import.meta.dirname, 'company-network/set-up.sh');
  const { status, stdout, stderr } = spawnSync('unshare', [...namespaces, 'sh', setUp, ...cases], {
    env,
    encoding: 'utf8',
  });
  assert.equal(status, 0, stdout + stderr);
});
