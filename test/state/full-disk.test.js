/** Runs the tests in full-disk-cases.js inside a user and mount namespace. */
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { test } from 'node:test';

const NAMESPACE = ['--user', '--map-root-user', '--mount'];
const skip = spawnSync('unshare', [...NAMESPACE, 'true']).status !== 0 && 'needs user namespaces';

test('the cases of a full disk pass, in a namespace where any user can mount a tmpfs', { skip }, (t) => {
  const { NODE_TEST_CONTEXT, ...env } = process.env;
  const cases = [process.execPath, '--test-reporter=tap', join(import.meta.dirname, 'full-disk-cases.js')];
  const { status, stdout, stderr } = spawnSync('unshare', [...NAMESPACE, ...cases], { env, encoding: 'utf8' });
  assert.equal(status, 0, stdout + stderr);
  const passed = stdout.match(/^ok .*/gm) ?? [];
  assert.notEqual(passed.length, 0);
  for (const line of passed) t.diagnostic(line);
});
