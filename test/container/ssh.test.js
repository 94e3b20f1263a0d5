/** An engine over SSH. Each connection goes to an `sshd` that `ssh` itself starts, so nothing listens on a port. */
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { containerTest } from '../support/engine.js';
import { cli, folder, script } from '../support/sandbox.js';

containerTest('an engine over SSH works, and only with a known host key', async (t) => {
  if (process.getuid() !== 0) return t.skip('sshd needs an account with a shell');
  const dir = folder();
  execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', `${dir}/key`]);
  const server = `HostKey ${dir}/key\nAuthorizedKeysFile ${dir}/key.pub\nStrictModes no\nSetEnv HOME=${dir}`;
  writeFileSync(`${dir}/server`, server);
  const client = `ProxyCommand /usr/sbin/sshd -i -f ${dir}/server\nIdentityFile ${dir}/key\nUserKnownHostsFile ${dir}/known`;
  writeFileSync(`${dir}/client`, client);
  // ssh finds its configuration through the account, and not through HOME.
  writeFileSync(`${dir}/ssh`, `#!/bin/sh\nexec /usr/bin/ssh -F ${dir}/client "$@"`, { mode: 0o755 });
  mkdirSync('/run/sshd', { recursive: true });
  const socket = process.env.DOCKER_HOST.slice('unix://'.length);
  const env = { PATH: `${dir}:${process.env.PATH}`, DOCKER_HOST: `ssh://root@engine.test${socket}` };
  const call = async () => (await cli(['exec', script('echo hi', 'a.sh'), '--backend', 'container'], { env })).json;

  assert.match((await call()).error.message, /No Docker engine answers at ssh:.*Host key verification failed/);
  writeFileSync(`${dir}/known`, `engine.test ${readFileSync(`${dir}/key.pub`)}`);
  const { data, error } = await call();
  assert.deepEqual([data, error?.message], ['hi\n', undefined]);
});
