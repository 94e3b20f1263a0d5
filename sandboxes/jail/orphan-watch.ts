/** A thread that kills an unjailed process when its host dies. The host never writes to stdin, but keeps it open. */
import { readSync } from 'node:fs';
import { parentPort } from 'node:worker_threads';

parentPort?.postMessage('watching');
try {
  readSync(0, Buffer.alloc(1));
} finally {
  process.kill(process.pid, 'SIGKILL');
}
