/** The reader's process: takes files from the host's socket, one at a time, until it closes. */

import { readSync, writeSync } from 'node:fs';
import { parseJson } from '../../../json.ts';
import type { Answer, Job } from '../protocol.ts';
import { examine } from './examine.ts';

const SOCKET = 3;

function take(length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  for (let filled = 0; filled < length; ) {
    const count = readSync(SOCKET, bytes, filled, length - filled, null);
    if (count === 0) process.exit(0);
    filled += count;
  }
  return bytes;
}

function send(answer: Answer): void {
  const bytes = Buffer.from(`${JSON.stringify(answer)}\n`);
  for (let sent = 0; sent < bytes.length; ) sent += writeSync(SOCKET, bytes, sent);
}

// Tells the host that the jail is in place.
writeSync(SOCKET, '\n');
for (;;) {
  const job: Job = parseJson(take(take(4).readUInt32BE()).toString());
  for (const answer of examine(job, take(job.length))) send(answer);
}
