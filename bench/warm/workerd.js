/** workerd, loading a new dynamic worker for each request, over one open connection on loopback. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { Agent, request } from 'node:http';
import { join } from 'node:path';
import { json, text } from 'node:stream/consumers';
import { peerFile } from '../peers.js';

/**
 * @param {string} skill
 * @param {boolean} [mayFetch]
 * @returns {Promise<import('../race.js').Runner>}
 */
export function start(skill, mayFetch) {
  const source = readFileSync(skill, 'utf8');
  return startWith(() => source, mayFetch);
}

/**
 * @param {() => string} nextSource
 * @param {boolean} [mayFetch]
 */
export async function startWith(nextSource, mayFetch) {
  const args = ['serve', '--experimental', '--control-fd=1', join(import.meta.dirname, 'workerd/config.capnp')];
  const child = spawn(peerFile('workerd/bin/workerd'), args, { env: {}, stdio: ['ignore', 'pipe', 'pipe'] });
  const ended = Promise.all([text(child.stderr), once(child, 'exit')]);
  const [listening] = await Promise.race([
    once(child.stdout, 'data'),
    ended.then(([stderr]) => Promise.reject(new Error(stderr))),
  ]);
  const agent = new Agent({ keepAlive: true });
  const options = { agent, host: '127.0.0.1', port: JSON.parse(listening).port, method: 'POST' };
  return {
    pid: Number(child.pid),
    /** @param {unknown} input */
    async add(input) {
      const source = nextSource();
      const [response] = await once(request(options).end(JSON.stringify({ source, input, mayFetch })), 'response');
      if (response.statusCode !== 200) throw new Error(`HTTP ${response.statusCode}: ${await text(response)}`);
      return json(response);
    },
    stop() {
      agent.destroy();
      child.kill('SIGKILL');
      return ended;
    },
  };
}
