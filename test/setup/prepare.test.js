/** Tests the script that npm runs before it builds the package. */
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { test } from 'node:test';
import { ROOT } from './folders.js';

const prepare = (env) => spawnSync(process.execPath, ['scripts/prepare.js'], { cwd: ROOT, env, encoding: 'utf8' });

test('only a global install from a git URL is rejected, with instructions that work', () => {
  const [fromGit, global] = [{ _PACOTE_NO_PREPARE_: 'git+file:///clone' }, { npm_config_global: 'true' }];
  const { status, stderr } = prepare({ ...fromGit, ...global });
  assert.equal(status, 1);
  assert.match(stderr, /run `npm pack URL`/);
  assert.deepEqual([prepare(fromGit).status, prepare(global).status], [0, 0]);
});
