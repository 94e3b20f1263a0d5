/** The `cargo` that rustup puts on PATH is a proxy, which cannot work without the settings in the user's home folder. */
import assert from 'node:assert/strict';
import { chmodSync } from 'node:fs';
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
