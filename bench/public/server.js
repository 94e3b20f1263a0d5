/** Stands in for the service that a skill calls: the case's own server, or one that answers with the case's files. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { text } from 'node:stream/consumers';
import { writeFiles } from './cases.js';
import { confined } from './oracle.js';

const FILE_SERVER = `python3 -c '
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
class Handler(SimpleHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.do_GET()
ThreadingHTTPServer(("127.0.0.1", {port}), Handler).serve_forever()'`;

/** @typedef {{ port: number, start: string, files: import('./cases.js').Case['serve'] }} Server */

/**
 * @param {import('./cases.js').Case} testCase
 * @returns {Promise<Server | undefined>} `start` is shell text that ends once the server listens.
 */
export async function planServer({ serve, server }) {
  if (server === undefined && Object.keys(serve).length === 0) return undefined;
  await using probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = /** @type {import('node:net').AddressInfo} */ (probe.address());
  const command = (server ?? FILE_SERVER).replaceAll('{port}', `${port}`);
  const start = `(cd /srv; ${command}\n) </dev/null &>/dev/null &
    until (: </dev/tcp/127.0.0.1/${port}) 2>/dev/null; do kill -0 $! || exit 1; sleep 0.1; done`;
  return { port, start, files: serve };
}

/**
 * On the host's loopback, for the product. The oracle starts its own, in its network namespace.
 * @param {Server} server
 * @param {string} root An empty folder.
 */
export async function startOnHost({ start, files }, root) {
  writeFiles(`${root}/srv`, files);
  const child = spawn('bwrap', [...confined(root), '--share-net', 'bash', '-c', `${start}; echo; wait`]);
  const hasStarted = await Promise.race([
    once(child.stdout, 'data').then(() => true),
    once(child, 'exit').then(() => false),
  ]);
  if (!hasStarted) throw new Error(`The server did not start: ${await text(child.stderr)}`);
  return child;
}
