/** Helpers for tests that use a worker pool or a `Worker` directly. */
import { once } from 'node:events';
import { Worker } from '../../src/backends/isolate/worker.ts';

/** Calls `work` with a worker from `pool`, and then returns the worker to the pool. */
export async function withWorker(pool, digest, work, { reuse = 'skill', caller } = {}) {
  using lease = await pool.acquire(digest, { reuse, jail: 'auto' }, new AbortController().signal, { caller });
  return await work(lease.worker);
}

/** Treats an unjailed child process, which plays the worker on descriptor 3, as a worker that is ready for a job. */
export async function adoptAsWorker(child) {
  const socket = child.stdio[3].on('error', () => {});
  const [pid, exited] = [Promise.resolve(child.pid), once(child, 'close')];
  const worker = new Worker({
    child,
    jail: 'none',
    socket,
    pid,
    exited,
    stderr: () => '',
    kill: () => child.kill('SIGKILL'),
  });
  await worker.ready();
  return worker;
}
