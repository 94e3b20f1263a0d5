/** What differs between engines and runtimes. `npm run test:engine -- --also=podman,gvisor` runs this file on each. */
import assert from 'node:assert/strict';
import { ContainerBackend } from '../../src/backends/process/drivers/docker/backend.ts';
import { loadPolicy } from '../../src/policy/load.ts';
import { ENGINE, shell, containerTest as test } from '../support/engine.js';

test("a skill owns its directories, can write nowhere else, and has no capability and none of the host's names", async () => {
  const code = `grep -E '^Cap(Prm|Eff):' /proc/self/status /proc/1/status | cut -f2 | sort -u
    for dir in /scratch /tmp /home/skill; do [ -O $dir ] || echo not the owner of $dir; done
    for dir in / /skill /run /run/sandbox /var/tmp /dev/shm; do (: >$dir/a) 2>/dev/null && echo $dir; done
    cat /etc/hosts; kill -0 1 2>/dev/null || echo init is out of reach`;
  assert.equal((await shell(code)).data, '0000000000000000\n/dev/shm\ninit is out of reach\n');
});

for (const [limit, value, code] of [
  ['memory', '50MB', `python3 -c 'import time; a = b"a" * 90 * 2**20; time.sleep(30)'`],
  ['processes', 8, 'for _ in {1..12}; do sleep 30 & done; wait'],
  ['files', 20, 'for name in {1..15}; do : >$name; : >/tmp/$name; done; sleep 30'],
  ['cpu', '300ms', 'kill -STOP $PPID; while :; do :; done'],
]) {
  test(`the limit on ${limit} holds on this engine`, async () => {
    const { error } = await shell(code, { limits: { [limit]: value, timeout: '60s' } });
    assert.equal(error?.details.limit, limit, error?.message);
  });
}

test('a runtime that the engine lacks is not replaced by its default, and doctor says where to add it', async () => {
  const { settings } = loadPolicy({ container: { runtime: 'runsc-absent' } });
  const [{ state, fix }] = (await ContainerBackend.diagnose(true, settings)).findings;
  assert.equal(state, 'missing');
  assert.match(fix, ENGINE === 'podman' ? /runsc-absent.*containers\.conf/ : /runsc-absent.*daemon\.json/);
});
