/**
 * Impersonates every jailed worker of this process. The program that the host starts as bubblewrap is a relay to this
 * file, which answers each job with generated steps.
 */
import { EventEmitter, once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { delimiter, join } from 'node:path';
import { after } from 'node:test';
import { encodeFrame, FrameReader } from '../../src/backends/isolate/frames.ts';
import { folder } from '../support/sandbox.js';
import { ALLOW, underFilter } from '../support/seccomp.js';

const NOTICES = ['print', 'fetch', 'pull', 'abort', 'await-stop', 'observed', 'end'];

/**
 * `steps` is keyed by job type. A step is `{ bytes }` or `{ header, body, isRushed }`. Unless it is rushed, a step
 * waits for its reply.
 */
export const rogue = { steps: {}, heard: [] };

function impersonate(socket) {
  const reader = Object.assign(new FrameReader(), { maxBodyBytes: Number.POSITIVE_INFINITY });
  const host = new EventEmitter();

  async function answer(steps) {
    let isGarbled = false;
    for (const { bytes, header, body, isRushed } of steps) {
      if (!socket.writable) return;
      socket.write(bytes ?? encodeFrame(header, Buffer.from(body ?? '')));
      isGarbled ||= Boolean(bytes);
      if (!isGarbled && !isRushed && !NOTICES.includes(header.op)) await once(host, 'reply');
    }
    // The host may be waiting for the rest of a frame, which it would do until the call's time is up.
    if (isGarbled) socket.end();
  }

  socket.on('data', (chunk) => {
    for (const { header, body } of reader.push(chunk)) {
      rogue.heard.push(JSON.stringify(header) + body);
      if (header.type) answer(rogue.steps[header.type] ?? []);
      else host.emit('reply');
    }
  });
  socket.write(encodeFrame({ op: 'ready' }));
}

const server = createServer({ noDelay: true }, (socket) => impersonate(socket.on('error', () => {}).unref()));
await once(server.listen(0, '127.0.0.1'), 'listening');
after(() => server.close());

const programs = folder();
const RELAY = `#!/bin/bash
exec 5<>/dev/tcp/127.0.0.1/${server.address().port}
/bin/cat <&3 >&5 &
/bin/cat <&5 >&3 &
echo "{\\"child-pid\\": $!}" >&4
wait -n
kill $(jobs -pr)
wait
`;
writeFileSync(join(programs, 'relay'), RELAY, { mode: 0o755 });
// The host refuses a worker that has no seccomp filter.
const command = [...underFilter([ALLOW]), join(programs, 'relay')].map((word) => `'${word}'`).join(' ');
writeFileSync(join(programs, 'bwrap'), `#!/bin/sh\nexec ${command}`, { mode: 0o755 });
process.env.PATH = programs + delimiter + process.env.PATH;
