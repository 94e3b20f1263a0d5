/** Tests the script that npm runs to build the package, with a stand-in for npm. test/install uses the real one. */
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { ROOT, tempFolder } from './folders.js';

/** The build's output must be newer than the sources, and file times are only as fine as the kernel's tick. */
const NPM = '#!/bin/sh\necho "$1"\n[ "$1" = ci ] || { /bin/sleep 0.05; : > dist/index.js; }';

function checkout(t) {
  const cwd = tempFolder(t);
  for (const dir of ['console', 'sandboxes', 'scripts', 'src/deep', 'dist', 'node_modules/esbuild'])
    mkdirSync(join(cwd, dir), { recursive: true });
  for (const file of ['package.json', 'package-lock.json', 'tsconfig.json', 'tsconfig.types.json', 'src/deep/a.ts'])
    writeFileSync(join(cwd, file), '');
  writeFileSync(join(cwd, 'npm'), NPM, { mode: 0o755 });
  const prepare = (env) =>
    spawnSync(process.execPath, [join(ROOT, 'scripts/prepare.js')], {
      cwd,
      env: { PATH: cwd, ...env },
      encoding: 'utf8',
    });
  return { cwd, prepare };
}

test('only a global install from a git URL is rejected, with instructions that work', (t) => {
  const { prepare } = checkout(t);
  const [fromGit, global] = [{ _PACOTE_NO_PREPARE_: 'git+file:///clone' }, { npm_config_global: 'true' }];
  const { status, stderr } = prepare({ ...fromGit, ...global });
  assert.equal(status, 1);
  assert.match(stderr, /run `npm pack --allow-git=all URL`/);
  assert.deepEqual([prepare(fromGit).status, prepare(global).status], [0, 0]);
});

test('the package is built again only after a source file has changed or gone', (t) => {
  const { cwd, prepare } = checkout(t);
  assert.deepEqual([prepare().stderr, prepare().stderr], ['run\n', '']);
  writeFileSync(join(cwd, 'src/deep/a.ts'), 'changed');
  assert.deepEqual([prepare().stderr, prepare().stderr], ['run\n', '']);
  rmSync(join(cwd, 'src/deep/a.ts'));
  rmSync(join(cwd, 'node_modules'), { recursive: true });
  assert.equal(prepare().stderr, 'ci\nrun\n');
});
