/**
 * A `bwrap` that starts real native sandboxes, and can hand this process their agents' streams. The real agent then
 * waits unheard, so that the host still has a sandbox to measure and to kill.
 */
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { delimiter, join } from 'node:path';
import { folder } from '../support/sandbox.js';

/** While `play` is set, it is handed the connection on which the host expects an agent. */
export const agent = { play: undefined };

// When the tests run as root, the script runs as another user with its own /tmp, where no Unix socket could be reached.
const server = createServer((socket) => {
  socket.on('error', () => {}).setNoDelay();
  if (!agent.play) return socket.end('real\n');
  socket.write('fake\n');
  agent.play(socket, (descriptor, bytes) => (descriptor === 1 ? bytes : ''));
});
await once(server.listen(0, '127.0.0.1').unref(), 'listening');

const WRAPPER = `#!/bin/bash
[ "$1" = --args ] || exec /usr/bin/bwrap "$@"
exec 8>&1 9<>/dev/tcp/127.0.0.1/${server.address().port}
read -r mode <&9
[ "$mode" = real ] && exec /usr/bin/bwrap "$@" 8>&- 9>&-
exec 7<&0 6<> <(:)
# The real agent's first byte shows that the sandbox is up.
relay() { exec 2>&- 3>&- 4>&- 5>&-; read -rN1; cat <&9 >&8 & cat <&7 >&9 & wait -n; kill $(jobs -pr) $$; }
exec /usr/bin/bwrap "$@" <&6 > >(relay) 6<&- 7<&- 8>&- 9>&-
`;
const programs = folder();
writeFileSync(join(programs, 'bwrap'), WRAPPER, { mode: 0o755 });
process.env.PATH = programs + delimiter + process.env.PATH;
