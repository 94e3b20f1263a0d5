/** No meter runs while a worker is idle, so what it takes then must not become the next call's free room. */
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { test } from 'node:test';
import { encodeFrame } from '../../src/backends/isolate/frames.ts';
import { Worker } from '../../src/backends/isolate/worker.ts';

const GROWS_WHEN_TOLD = `require('fs').writeSync(3, Buffer.from(process.argv[1], 'hex'));
  process.stdin.on('data', () => console.log((globalThis.held = Buffer.alloc(128 * 2 ** 20, 1)).length));`;

test('a worker that has grown too large while idle gets no further job', async (t) => {
  const ready = encodeFrame({ op: 'ready' }).toString('hex');
  const child = spawn(process.execPath, ['-e', GROWS_WHEN_TOLD, ready], { stdio: ['pipe', 'pipe', 'ignore', 'pipe'] });
  const [socket, pid, exited] = [child.stdio[3], Promise.resolve(child.pid), once(child, 'close')];
  const worker = new Worker({ child, jail: 'none', socket, pid, exited, stderr: () => '' });
  t.after(() => worker.kill());
  await worker.ready();
  assert.equal(worker.resetBaseline(), true);
  child.stdin.write('grow');
  await once(child.stdout, 'data');
  assert.equal(worker.resetBaseline(), false);
});
