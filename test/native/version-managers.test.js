/** What rustup and pyenv put on PATH are shims, which cannot work without the settings in the user's home folder. */
import assert from 'node:assert/strict';
import { chmodSync, existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { cli, folder, script } from '../support/sandbox.js';

test("cargo is the one of rustup's default toolchain, and rustup's other files stay outside", async () => {
  const home = folder({
    'settings.toml': 'default_toolchain = "chosen"\n',
    'toolchains/chosen/bin/cargo': '#!/bin/sh\necho chosen',
  });
  chmodSync(join(home, 'toolchains/chosen/bin/cargo'), 0o755);
  const skill = script(`cargo; test -e ${home}/settings.toml || echo hidden`, 'a.sh');
  const { json } = await cli(['exec', skill, '--backend', 'native'], { env: { RUSTUP_HOME: home } });
  assert.equal(json.data, 'chosen\nhidden\n');
});

test("python3 is that of pyenv's chosen version, and the shim decides only if that is not found", async () => {
  const root = folder({
    version: 'chosen\n',
    'shims/python3': '#!/bin/sh\ntouch "$0.ran"; exec /usr/bin/python3 "$@"',
  });
  chmodSync(join(root, 'shims/python3'), 0o755);
  mkdirSync(join(root, 'versions/chosen/bin'), { recursive: true });
  symlinkSync('/usr/bin/python3', join(root, 'versions/chosen/bin/python3'));
  async function run(PYENV_VERSION) {
    const env = { PATH: `${root}/shims:${process.env.PATH}`, PYENV_VERSION, PYENV_DIR: '' };
    const skill = script('import sys; print(sys.base_prefix)', 'a.py');
    const { json } = await cli(['exec', skill, '--backend', 'native'], { env });
    return [json.data, existsSync(join(root, 'shims/python3.ran'))];
  }
  assert.deepEqual(
    [await run(''), await run('system')],
    [
      ['/usr\n', false],
      ['/usr\n', true],
    ],
  );
});
