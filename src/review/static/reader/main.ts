/** The reader process: analyzes the files that the host sends, one at a time, until the socket closes. */
import { readSync, writeSync } from 'node:fs';
import { parseJson } from '../../../json.ts';
import type { ReadRequest, ReadResponse, SharedFile } from '../protocol.ts';
import { analyzeFile } from './analyze-file.ts';
import { skillFiles } from './flow/skill-files.ts';

const SOCKET_FD = 3;

function readExactly(length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  for (let filled = 0; filled < length; ) {
    const count = readSync(SOCKET_FD, bytes, filled, length - filled, null);
    if (count === 0) process.exit(0);
    filled += count;
  }
  return bytes;
}

function send(response: ReadResponse): void {
  const bytes = Buffer.from(`${JSON.stringify(response)}\n`);
  for (let sent = 0; sent < bytes.length; ) sent += writeSync(SOCKET_FD, bytes, sent);
}

// Tells the host that the jail is in place.
writeSync(SOCKET_FD, '\n');
for (;;) {
  const request: ReadRequest | SharedFile = parseJson(readExactly(readExactly(4).readUInt32BE()).toString());
  const bytes = readExactly(request.length);
  if ('sharedPath' in request) skillFiles.add(request.sharedPath, bytes);
  else for (const response of analyzeFile(request, bytes)) send(response);
}
