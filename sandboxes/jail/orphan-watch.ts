/** A thread of an unjailed process. The host holds standard input open and never writes, so its end is the host's. */
import { readSync } from 'node:fs';
import { parentPort } from 'node:worker_threads';

parentPort?.postMessage('watching');
try {
  readSync(0, Buffer.alloc(1));
} finally {
  process.kill(process.pid, 'SIGKILL');
}
