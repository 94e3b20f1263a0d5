/** Every example in the README and the manual is run or checked by one of these files, or has a reason not to be. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { BLOCKS, filled } from './blocks.js';
import './code.js';
import './commands.js';
import './data.js';
import { isExcused } from './not-run.js';

test('no example is left without a test or a reason', () => {
  const left = BLOCKS.filter((block) => !block.isTaken && !isExcused(block)).map(({ place }) => place);
  assert.deepEqual(
    left,
    [],
    `Give each an example() in test/docs/, or "not-run: REASON" on its fence: ${left.join(', ')}`,
  );
});

test('an example that names a host beyond loopback is not run', () => {
  for (const text of [
    'curl https://example.com',
    'sandbox exec a --allow-host example.com',
    'sandbox add me@example.com:a',
  ])
    assert.throws(() => filled(text), /loopback/);
});
